// Package v1alpha1 is the two webhooks that the API server calls before it stores an AppService.
//
// Ranges and required fields are better left to the schema, which holds even while the operator is down.
package v1alpha1

import (
	"context"
	"path"
	"strings"
	"unicode"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	api "example.com/appservice-operator/api/v1alpha1"
)

// SetupAppServiceWebhookWithManager serves both, at the paths that config/webhook/manifests.yaml names.
func SetupAppServiceWebhookWithManager(manager ctrl.Manager) error {
	return ctrl.NewWebhookManagedBy(manager, &api.AppService{}).WithDefaulter(defaulter{}).WithValidator(validator{}).Complete()
}

type defaulter struct{}

// Default changes the object, and controller-runtime answers with the difference as a JSON patch.
func (defaulter) Default(_ context.Context, app *api.AppService) error {
	app.Spec = app.Spec.WithDefaults()
	return nil
}

type validator struct{}

func (validator) ValidateCreate(_ context.Context, app *api.AppService) (admission.Warnings, error) {
	return validate(app)
}

// ValidateUpdate lets an old fault pass, or an object from before the webhook could never lose its finalizer.
func (validator) ValidateUpdate(_ context.Context, old, app *api.AppService) (admission.Warnings, error) {
	if app.Spec.Image == old.Spec.Image {
		return nil, nil
	}
	return validate(app)
}

func (validator) ValidateDelete(context.Context, *api.AppService) (admission.Warnings, error) {
	return nil, nil
}

func validate(app *api.AppService) (warnings admission.Warnings, _ error) {
	var faults field.ErrorList
	for _, fault := range validation.IsDNS1035Label(app.Name) {
		faults = append(faults, field.Invalid(field.NewPath("metadata", "name"), app.Name, "it also names a Service, and "+fault))
	}
	if strings.ContainsFunc(app.Spec.Image, unicode.IsSpace) {
		faults = append(faults, field.Invalid(field.NewPath("spec", "image"), app.Spec.Image, "must have no spaces"))
	}
	if len(faults) > 0 {
		return nil, apierrors.NewInvalid(api.GroupVersion.WithKind("AppService").GroupKind(), app.Name, faults)
	}
	if _, tag, _ := strings.Cut(path.Base(app.Spec.Image), ":"); tag == "" || tag == "latest" {
		warnings = append(warnings, "spec.image has no fixed tag, so its replicas may come to run different versions")
	}
	return warnings, nil
}
