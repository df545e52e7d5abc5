package apiserver

import (
	"errors"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/orrery-k8s/orrery/store"
)

var statusType = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}

// fail answers with a Status, the one shape that every error of the API has.
func fail(w http.ResponseWriter, r *request, err error) *metav1.Status {
	status := statusOf(err)
	if r.webhooks != nil {
		warn(w.Header(), r.webhooks.Warnings...)
	}
	out, err := negotiate(r)
	if err != nil {
		out = format{request: r, mediaType: runtime.ContentTypeJSON}
	}
	_ = out.send(w, int(status.Code), status) // a Status can always be encoded
	return status
}

func statusOf(err error) *metav1.Status {
	known, ok := errors.AsType[*apierrors.StatusError](err)
	if errors.Is(err, store.ErrUnavailable) {
		known = apierrors.NewServiceUnavailable(err.Error())
	} else if !ok {
		known = apierrors.NewInternalError(err)
	}
	status := known.Status()
	status.TypeMeta = statusType
	return &status
}

func failure(code int32, reason metav1.StatusReason, message string) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{Status: metav1.StatusFailure, Code: code, Reason: reason, Message: message}}
}
