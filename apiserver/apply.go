package apiserver

import (
	"errors"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
)

// apply is "kubectl apply --server-side": a patch that says how some fields should be, and creates the object if need be.
func (s *server) apply(w http.ResponseWriter, r *request, write *write, body []byte, force bool) error {
	config, err := write.readConfiguration(body)
	if err != nil {
		return err
	}
	for {
		code := http.StatusOK
		item, err := s.registry.Apply(r.Context(), write.Request, config, force)
		if write.missing(err) && r.subresource == "" {
			code = http.StatusCreated
			item, err = s.registry.CreateByApply(r.Context(), write.Request, config)
		}
		if err == nil {
			return write.answer(w, code, item)
		}
		if !apierrors.IsAlreadyExists(err) || write.Webhooks.Refused {
			return err
		}
	}
}

// readConfiguration keeps the body untyped, since a Go struct cannot tell a field that is zero from one left out.
func (write *write) readConfiguration(body []byte) (*unstructured.Unstructured, error) {
	config := &unstructured.Unstructured{}
	document, err := onlyDocument(body)
	if err == nil {
		err = json.Unmarshal(document.json, &config.Object)
	}
	if err != nil {
		return nil, apierrors.NewBadRequest("error decoding YAML: " + err.Error())
	}
	if err := errors.Join(document.complaints...); err != nil && write.validation == metav1.FieldValidationStrict {
		return nil, apierrors.NewBadRequest("error strict decoding YAML: " + err.Error())
	} else if err != nil && write.validation != metav1.FieldValidationIgnore {
		write.warnings = []string{"the configuration sets a field twice"}
	}
	if shape := write.Kind.Shape(write.Subresource); config.GroupVersionKind() != shape {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("invalid object type: %s, where %s is expected", config.GroupVersionKind(), shape))
	}
	if err := refuseMonsters(document.json, config.GroupVersionKind()); err != nil && write.Kind.Custom == nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	if err := write.checkName(config); err != nil {
		return nil, err
	}
	if path := write.Subresource.Replicas; path != nil { // a Scale has one field, which stands for one of the object's
		replicas, found, _ := unstructured.NestedFieldNoCopy(config.Object, "spec", "replicas")
		config.Object = map[string]any{"metadata": config.Object["metadata"]}
		config.SetGroupVersionKind(write.Kind.GroupVersionKind)
		if found {
			return config, unstructured.SetNestedField(config.Object, replicas, path...)
		}
	}
	return config, nil
}
