package admission

import (
	"fmt"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/orrery-k8s/orrery/apiserver/internal/kinds"
)

// losslessConversion guards custom objects whose definition names a conversion webhook, which Orrery does not call.
// That webhook would move fields between the versions. Without it they would be dropped, so such a write is refused.
func losslessConversion(w *Write) error {
	custom := w.Kind.Custom
	if custom == nil || w.Kind == custom.Stored || w.Object == nil || w.Object.GetDeletionTimestamp() != nil {
		return nil // an object that is being deleted must be able to lose its finalizers
	}
	if conversion := custom.Definition.Spec.Conversion; conversion == nil || conversion.Strategy != apiextensionsv1.WebhookConverter {
		return nil
	}
	unknownIn := func(version string, obj kinds.Object) []string {
		fields, _ := custom.Schemas[version].Prune(kinds.Copy(obj).(*unstructured.Unstructured).Object) // it has been validated
		return fields
	}
	lost := unknownIn(custom.Stored.Version, w.Object)
	if w.Old != nil && w.Subresource.Name != "scale" {
		lost = append(lost, unknownIn(w.Kind.Version, w.Old)...)
	}
	if len(lost) == 0 {
		return nil
	}
	return fmt.Errorf("a write in version %s would lose %s, because Orrery does not call conversion webhooks: use the storage version, %s",
		w.Kind.Version, strings.Join(lost, ", "), custom.Stored.Version)
}
