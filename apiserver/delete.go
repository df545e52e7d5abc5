package apiserver

import (
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/validation"
)

func (s *server) delete(w http.ResponseWriter, r *request) error {
	write, options, err := s.beginDelete(r)
	if err != nil {
		return err
	}
	item, err := s.registry.Delete(r.Context(), write.Request, options)
	if err != nil {
		return err
	}
	if r.kind.Removable(item.Object) && !r.kind.ReturnsDeleted {
		return write.answerStatus(w, http.StatusOK,
			&metav1.StatusDetails{Name: r.name, Group: r.kind.Group, Kind: r.kind.Resource, UID: item.Object.GetUID()})
	}
	write.sendHeaders(w.Header())
	return write.out.sendItem(w, http.StatusOK, item)
}

func (s *server) evict(w http.ResponseWriter, r *request, write *write, options *metav1.DeleteOptions) error {
	if err := write.take(options); err != nil {
		return err
	}
	if err := s.registry.Evict(r.Context(), write.Request, options); err != nil {
		return err
	}
	return write.answerStatus(w, http.StatusCreated, nil)
}

// deleteCollection is a list and then one deletion after another. It is no transaction.
func (s *server) deleteCollection(w http.ResponseWriter, r *request) error {
	write, options, err := s.beginDelete(r)
	if err != nil {
		return err
	}
	q, err := parseQuery(r)
	if err != nil {
		return err
	}
	items, meta, err := s.page(q)
	if err != nil {
		return err
	}
	for _, item := range items {
		write.Name = item.Object.GetName()
		if _, err := s.registry.Delete(r.Context(), write.Request, options); err != nil && !write.missing(err) {
			return err
		}
	}
	write.sendHeaders(w.Header())
	return write.out.sendList(w, items, meta)
}

// beginDelete reads DeleteOptions, which clients put either in the query or in the body.
func (s *server) beginDelete(r *request) (*write, *metav1.DeleteOptions, error) {
	write, err := s.begin(r, "DeleteOptions")
	if err != nil {
		return nil, nil, err
	}
	options := &metav1.DeleteOptions{}
	if err := decodeParameters(r, options); err != nil {
		return nil, nil, err
	}
	body, mediaType, err := readBody(r)
	if err == nil && len(body) > 0 {
		_, err = unmarshal(body, mediaType, metav1.SchemeGroupVersion.WithKind("DeleteOptions"), options)
	}
	if err != nil {
		return nil, nil, err
	}
	return write, options, write.take(options)
}

func (write *write) take(options *metav1.DeleteOptions) error {
	write.DryRun = write.DryRun || len(options.DryRun) > 0
	write.Webhooks.DryRun, write.Webhooks.Deletion = write.DryRun, *options
	return invalidOptions("DeleteOptions", validation.ValidateDeleteOptions(options))
}
