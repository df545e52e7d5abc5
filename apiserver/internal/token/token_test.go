package token

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orrery-k8s/orrery/apiserver/internal/kinds"
)

func TestVerify(t *testing.T) {
	issued := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	objects := map[string]metav1.ObjectMeta{
		"robot": {UID: "1"}, "pod": {UID: "2"}, "leaving": {UID: "3", DeletionTimestamp: &metav1.Time{Time: issued}},
	}
	newIssuer := func() Issuer {
		key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		return Issuer{key, func(_ *kinds.Kind, _, name string) kinds.Object {
			if meta, exists := objects[name]; exists {
				return &corev1.Pod{ObjectMeta: meta}
			}
			return nil
		}}
	}
	ours, strangers := newIssuer(), newIssuer()
	swap := func(part int, text string) func(string) string {
		return func(token string) string {
			parts := strings.Split(token, ".")
			parts[part] = base64.RawURLEncoding.EncodeToString([]byte(text))
			return strings.Join(parts, ".")
		}
	}
	const invalidated = "has been invalidated"
	for name, c := range map[string]struct {
		by       *Issuer
		subjects Subjects
		audience string
		age      time.Duration
		spoil    func(string) string
		refusal  string
	}{
		"fresh":                    {},
		"nearly expired":           {age: time.Hour},
		"expired":                  {age: time.Hour + 2*leeway, refusal: "has expired"},
		"from the future":          {age: -2 * leeway, refusal: ErrInvalid.Error()},
		"for someone else":         {audience: "vault", refusal: "is invalid for the target audiences"},
		"of another cluster":       {by: &strangers, refusal: ErrInvalid.Error()},
		"with other claims":        {spoil: swap(1, `{"iss":"`+Audience+`","aud":"`+Audience+`","exp":9999999999}`), refusal: ErrInvalid.Error()},
		"unsigned":                 {spoil: func(token string) string { return swap(2, "")(swap(0, `{"alg":"none"}`)(token)) }, refusal: ErrInvalid.Error()},
		"its account has gone":     {subjects: Subjects{Account: Ref{"gone", "1"}}, refusal: invalidated},
		"its account is another":   {subjects: Subjects{Account: Ref{"robot", "0"}}, refusal: invalidated},
		"its pod is there":         {subjects: Subjects{Pod: Ref{"pod", "2"}}},
		"its pod is another":       {subjects: Subjects{Pod: Ref{"pod", "0"}}, refusal: invalidated},
		"its pod is stopping":      {subjects: Subjects{Pod: Ref{"leaving", "3"}}, age: leeway / 2},
		"its pod is only retained": {subjects: Subjects{Pod: Ref{"leaving", "3"}}, age: 2 * leeway, refusal: invalidated},
		"its pod's node has gone":  {subjects: Subjects{Pod: Ref{"pod", "2"}, Node: Ref{"gone", "4"}}},
		"its own node has gone":    {subjects: Subjects{Node: Ref{"gone", "4"}}, refusal: invalidated},
		"its Secret has gone":      {subjects: Subjects{Secret: Ref{"gone", "5"}}, refusal: invalidated},
	} {
		c.subjects.Namespace, c.subjects.Account = "ns", cmp.Or(c.subjects.Account, Ref{"robot", "1"})
		token, err := cmp.Or(c.by, &ours).Issue(c.subjects, []string{cmp.Or(c.audience, Audience)}, issued, issued.Add(time.Hour))
		if err != nil {
			t.Fatal(err)
		}
		if c.spoil != nil {
			token = c.spoil(token)
		}
		who, _, err := ours.Verify(token, []string{Audience}, issued.Add(c.age))
		if c.refusal == "" && who.User != "system:serviceaccount:ns:robot" || c.refusal != "" && !strings.Contains(fmt.Sprint(err), c.refusal) {
			t.Errorf("%s: got %v, %v", name, who, err)
		}
	}
}
