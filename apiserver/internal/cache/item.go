package cache

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/orrery-k8s/orrery/apiserver/internal/kinds"
	"github.com/orrery-k8s/orrery/store"
)

// An Item is one version of an object. Every reader shares it, so nobody may change it.
type Item struct {
	Object   kinds.Object
	Revision int64

	key  string
	size int

	mu      sync.Mutex
	encoded map[string][]byte
}

// NewItem stamps an object with a revision, and takes it over. In etcd an object has no resourceVersion: the
// revision is only known once the write has happened.
func NewItem(obj kinds.Object, revision int64) *Item {
	if revision != 0 {
		obj.SetResourceVersion(strconv.FormatInt(revision, 10))
	}
	return &Item{Object: obj, Revision: revision}
}

// Written is NewItem for an object that has just been stored as value. Its JSON is that, with the resourceVersion put in.
func Written(kind *kinds.Kind, obj kinds.Object, value []byte, revision int64) *Item {
	item, uid := NewItem(obj, revision), []byte(`,"uid":"`+obj.GetUID()+`"`)
	if before, after, found := bytes.Cut(value, uid); found && kind.Custom == nil && kind.Stored() == kind {
		version := []byte(`,"resourceVersion":"` + obj.GetResourceVersion() + `"`)
		item.encoded = map[string][]byte{runtime.ContentTypeJSON + kind.Prefix(): slices.Concat(before, uid, version, after, []byte("\n"))}
	}
	return item
}

// Decode reads a stored object.
func Decode(kind *kinds.Kind, entry store.Entry) (*Item, error) {
	obj := kind.New()
	if err := json.Unmarshal(entry.Value, obj); err != nil {
		return nil, err
	}
	if kind.Key(obj.GetNamespace(), obj.GetName()) != entry.Key || kind.Namespaced == (obj.GetNamespace() == "") {
		return nil, errors.New("the object's name is not the one in its key")
	}
	obj.GetObjectKind().SetGroupVersionKind(kind.Stored().GroupVersionKind) // a custom kind may have had another storage version
	kind.Default(obj)
	item := NewItem(obj, entry.Revision)
	item.key, item.size = entry.Key, len(entry.Value)
	return item, nil
}

// jsonSize returns how large the item is in etcd. It is 0 for nil.
func (i *Item) jsonSize() int {
	if i == nil {
		return 0
	}
	return i.size
}

// Encoded returns the object in a format. Only the first to ask runs encode, however many watchers there are.
func (i *Item) Encoded(format string, encode func(kinds.Object) ([]byte, error)) ([]byte, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if data, ok := i.encoded[format]; ok {
		return data, nil
	}
	data, err := encode(i.Object)
	if err != nil {
		return nil, err
	}
	if i.encoded == nil {
		i.encoded = map[string][]byte{}
	}
	i.encoded[format] = data
	return data, nil
}
