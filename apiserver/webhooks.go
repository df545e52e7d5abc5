package apiserver

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/orrery-k8s/orrery/apiserver/internal/admission"
	"github.com/orrery-k8s/orrery/apiserver/internal/kinds"
	"github.com/orrery-k8s/orrery/apiserver/internal/registry"
)

// webhooksFor returns what admission needs to call the webhooks about a request.
func (s *server) webhooksFor(r *request, options metav1.UpdateOptions) *admission.Webhooks {
	return &admission.Webhooks{
		Context: r.Context(), Caller: s.webhooks, DryRun: len(options.DryRun) > 0, Options: options, Patch: r.patchForWebhook,
	}
}

// patchForWebhook treats a webhook's patch as it would a client's, but for unknown fields, which it drops in silence.
func (r *request) patchForWebhook(kind *kinds.Kind, obj kinds.Object, patch []byte) (kinds.Object, error) {
	apply, err := parsePatch(kind, types.JSONPatchType, patch)
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(kind.ShowThrough(r.sub, obj))
	if err == nil {
		text, err = apply.safely(text, obj)
	}
	if err == nil {
		err = weigh(text, runtime.ContentTypeJSON)
	}
	if err != nil {
		return nil, err
	}
	reader := &write{Request: &registry.Request{Kind: kind, Subresource: r.sub}, validation: metav1.FieldValidationIgnore}
	return reader.decode(text, runtime.ContentTypeJSON)
}
