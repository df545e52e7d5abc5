package apiserver

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orrery-k8s/orrery/apiserver/internal/cache"
	"github.com/orrery-k8s/orrery/apiserver/internal/kinds"
	"github.com/orrery-k8s/orrery/store"
)

// A place is where a list goes on. The server remembers nothing between pages: the client carries this, as the
// "continue" token. Since it names a revision, all pages show one moment, whatever has happened in between.
type place struct {
	Revision int64  `json:"rv"` // 0 for the latest
	After    string `json:"after"`
}

func (p place) token() string {
	data, _ := json.Marshal(p)
	return base64.RawURLEncoding.EncodeToString(data)
}

// start returns where a list begins, and what the cache must have reached for that.
func (q *query) start() (from place, resourceVersion string, err error) {
	specific := q.ResourceVersion != "" && q.ResourceVersion != "0"
	switch {
	case q.Continue != "" && specific:
		return from, "", apierrors.NewBadRequest("specifying resource version is not allowed when using continue")
	case q.Continue != "":
		data, err := base64.RawURLEncoding.DecodeString(q.Continue)
		if err != nil || json.Unmarshal(data, &from) != nil || from.Revision < 0 || from.After == "" {
			return from, "", apierrors.NewBadRequest("invalid continue token: continue key is not valid")
		}
		return from, strconv.FormatInt(from.Revision, 10), nil
	case specific && (q.ResourceVersionMatch == metav1.ResourceVersionMatchExact || q.ResourceVersionMatch == "" && q.Limit > 0):
		from.Revision, err = parseRevision(q.ResourceVersion)
	}
	return from, q.ResourceVersion, err
}

// page returns the objects that a list asks for, and how to ask for the rest.
func (s *server) page(q *query) (items []*cache.Item, meta metav1.ListMeta, err error) {
	from, resourceVersion, err := q.start()
	if err == nil {
		err = s.freshen(q.Context(), resourceVersion)
	}
	if err != nil {
		return nil, meta, err
	}
	items, revision, err := s.cache.ListAt(q.kind, from.Revision, from.After, q.matches)
	if errors.Is(err, cache.ErrTooOld) {
		items, err = s.listFromStore(q, from)
	}
	if err != nil {
		return nil, meta, err
	}
	meta.ResourceVersion = strconv.FormatInt(revision, 10)
	// As in Kubernetes, whoever takes any revision gets the list whole. That is how informers fill themselves.
	if rest := int64(len(items)) - q.Limit; q.Limit > 0 && rest > 0 && (q.ResourceVersion != "0" || q.Continue != "") {
		items = items[:q.Limit]
		meta.Continue = place{revision, keyOf(q.kind, items[q.Limit-1].Object)}.token()
		if (q.LabelSelector == nil || q.LabelSelector.Empty()) && (q.FieldSelector == nil || q.FieldSelector.Empty()) {
			meta.RemainingItemCount = &rest
		}
	}
	return items, meta, nil
}

// listFromStore goes further back than the cache remembers: as far as etcd does.
func (s *server) listFromStore(q *query, from place) (items []*cache.Item, err error) {
	entries, err := s.store.List(q.Context(), q.kind.Key("", ""), from.Revision)
	if errors.Is(err, store.ErrCompacted) {
		return nil, expired(from)
	}
	for _, entry := range entries {
		if item, err := cache.Decode(q.kind.Stored(), entry); err == nil && entry.Key > from.After && q.matches(item.Object) {
			items = append(items, item)
		}
	}
	return items, err
}

func keyOf(kind *kinds.Kind, obj kinds.Object) string {
	return kind.Key(obj.GetNamespace(), obj.GetName())
}

func expired(from place) error {
	if from.After == "" {
		return apierrors.NewResourceExpired("The resourceVersion for the provided list is too old.")
	}
	err := apierrors.NewResourceExpired("The provided continue parameter is too old to display a consistent list result. " +
		"List again, or go on with the token in this answer, and miss what has changed among the objects before it.")
	err.ErrStatus.Continue = place{After: from.After}.token()
	return err
}
