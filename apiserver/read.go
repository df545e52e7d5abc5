package apiserver

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metascheme "k8s.io/apimachinery/pkg/apis/meta/internalversion/scheme"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/orrery-k8s/orrery/apiserver/internal/kinds"
)

func (s *server) get(w http.ResponseWriter, r *request) error {
	out, err := negotiate(r)
	if err != nil {
		return err
	}
	if err := s.freshen(r.Context(), r.URL.Query().Get("resourceVersion")); err != nil {
		return err
	}
	item := s.cache.Get(r.kind, r.namespace, r.name)
	if item == nil {
		return apierrors.NewNotFound(r.kind.GroupResource(), r.name)
	}
	return out.sendItem(w, http.StatusOK, item)
}

func (s *server) list(w http.ResponseWriter, r *request) error {
	out, err := negotiate(r)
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
	return out.sendList(w, items, meta)
}

// freshen waits until the cache is as new as the client asks. No resourceVersion means "the latest", "0" means
// "anything will do", and any other means "not older than this".
func (s *server) freshen(ctx context.Context, resourceVersion string) error {
	if resourceVersion == "" {
		return s.cache.CatchUp(ctx)
	}
	revision, err := parseRevision(resourceVersion)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	if s.cache.Reach(ctx, revision) == nil {
		return nil
	}
	tooLarge := apierrors.NewTimeoutError(fmt.Sprintf("Too large resource version: %d, current: %d", revision, s.cache.Revision()), 1)
	tooLarge.ErrStatus.Details.Causes = []metav1.StatusCause{
		{Type: metav1.CauseTypeResourceVersionTooLarge, Message: "Too large resource version"},
	}
	return tooLarge
}

func parseRevision(resourceVersion string) (int64, error) {
	revision, err := strconv.ParseUint(resourceVersion, 10, 63)
	if err != nil {
		return 0, apierrors.NewBadRequest(fmt.Sprintf("invalid resource version: %q is not a number", resourceVersion))
	}
	return int64(revision), nil
}

// A query is the part of a kind that a list or a watch asks for.
type query struct {
	internalversion.ListOptions
	*request
	from int64 // the revision after which a watch is sent changes
}

func parseQuery(r *request) (*query, error) {
	q := &query{request: r}
	if err := decodeParameters(r, &q.ListOptions); err != nil {
		return nil, err
	}
	q.Watch = r.verb == "watch"
	if err := invalidOptions("ListOptions", validation.ValidateListOptions(&q.ListOptions, true)); err != nil {
		return nil, err
	}
	if q.FieldSelector != nil {
		// A selector on an unknown field is refused. Ignoring it would make "delete where" delete everything.
		for _, term := range q.FieldSelector.Requirements() {
			if !r.kind.Fields(r.kind.New()).Has(term.Field) {
				return nil, apierrors.NewBadRequest("field label not supported: " + term.Field)
			}
		}
	}
	return q, nil
}

func (q *query) matches(obj kinds.Object) bool {
	return (q.namespace == "" || q.namespace == obj.GetNamespace()) &&
		(q.name == "" || q.name == obj.GetName()) &&
		(q.LabelSelector == nil || q.LabelSelector.Matches(labels.Set(obj.GetLabels()))) &&
		(q.FieldSelector == nil || q.FieldSelector.Matches(q.kind.Fields(obj)))
}

// decodeParameters fills one of the API's options types from the URL's query.
func decodeParameters(r *request, options runtime.Object) error {
	if err := metascheme.ParameterCodec.DecodeParameters(r.URL.Query(), metav1.SchemeGroupVersion, options); err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	return nil
}

func invalidOptions(kind string, errs field.ErrorList) error {
	if len(errs) == 0 {
		return nil
	}
	return apierrors.NewInvalid(metav1.SchemeGroupVersion.WithKind(kind).GroupKind(), "", errs)
}
