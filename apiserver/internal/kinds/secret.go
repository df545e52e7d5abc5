package kinds

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
)

// Secret is a ConfigMap that access rules and tools treat with more care. Its base64 is no encryption.
var Secret = &Kind{
	GroupVersionKind: corev1.SchemeGroupVersion.WithKind("Secret"),
	Resource:         "secrets",
	Namespaced:       true,
	Rules: rules[*corev1.Secret]{
		defaults: defaultSecret,
		validate: validateSecret,
		validateUpdate: func(c check, s, old *corev1.Secret) {
			c.at("type").immutable(s.Type, old.Type)
			sealed(c.at("immutable"), old.Immutable, s.Immutable, old.Immutable)
			sealed(c.at("data"), old.Immutable, s.Data, old.Data)
		},
		warnings: func(s *corev1.Secret) []string {
			if s.Type == corev1.SecretTypeServiceAccountToken {
				return []string{notActedOn("type", "no token is put into the Secret")}
			}
			return nil
		},
		fields: map[string]func(*corev1.Secret) string{"type": secretType},
		columns: []column[*corev1.Secret]{
			name[*corev1.Secret](),
			text("Type", secretType),
			number("Data", func(s *corev1.Secret) int { return len(s.Data) }),
			age[*corev1.Secret](),
		},
	},
}

func secretType(s *corev1.Secret) string { return string(s.Type) }

func defaultSecret(s *corev1.Secret) {
	orDefault(&s.Type, corev1.SecretTypeOpaque)
	// stringData only spares the user the base64. It is never stored.
	for key, value := range s.StringData {
		if s.Data == nil {
			s.Data = map[string][]byte{}
		}
		s.Data[key] = []byte(value)
	}
	s.StringData = nil
}

func validateSecret(c check, s *corev1.Secret) {
	data := c.at("data")
	size := validateKeys(data, s.Data)
	data.noLongerThan(size, corev1.MaxSecretSize)
	needs := func(key string) bool {
		_, ok := s.Data[key]
		if !ok {
			data.key(key).missing("")
		}
		return ok
	}
	needsJSON := func(key string) {
		if needs(key) {
			if err := json.Unmarshal(s.Data[key], new(map[string]json.RawMessage)); err != nil {
				data.key(key).invalid("<secret contents redacted>", err.Error())
			}
		}
	}
	switch s.Type {
	case corev1.SecretTypeTLS:
		needs(corev1.TLSCertKey)
		needs(corev1.TLSPrivateKeyKey)
	case corev1.SecretTypeSSHAuth:
		needs(corev1.SSHAuthPrivateKey)
	case corev1.SecretTypeBasicAuth: // either of the two will do
		if _, ok := s.Data[corev1.BasicAuthPasswordKey]; !ok && !needs(corev1.BasicAuthUsernameKey) {
			needs(corev1.BasicAuthPasswordKey)
		}
	case corev1.SecretTypeDockercfg:
		needsJSON(corev1.DockerConfigKey)
	case corev1.SecretTypeDockerConfigJson:
		needsJSON(corev1.DockerConfigJsonKey)
	case corev1.SecretTypeServiceAccountToken:
		c.at("metadata", "annotations").key(corev1.ServiceAccountNameKey).required(s.Annotations[corev1.ServiceAccountNameKey])
	}
}
