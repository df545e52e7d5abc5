package ownership

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/lru"

	"github.com/orrery-k8s/orrery/apiserver/internal/kinds"
)

// Working out which fields a new object sets is the dearest part of creating it. But most are like one that came just
// before, as a template's pods and a component's Events are, and differ only in their texts.

type likeness struct {
	kind    *kinds.Kind
	manager string
	shape   [sha256.Size]byte
}

var latestShapes = lru.New(256) // each with its one entry of managedFields

type entries = []metav1.ManagedFieldsEntry

// asForItsShape returns the owners of a new object, and calls record unless it remembers them.
func asForItsShape(kind *kinds.Kind, obj kinds.Object, manager string, record func() entries) entries {
	if kind.Custom != nil || kind.Stored() != kind || obj.GetManagedFields() != nil {
		return record()
	}
	text, err := json.Marshal(obj)
	if err != nil {
		return record()
	}
	key := likeness{kind, manager, sha256.Sum256(shapeOf(text))}
	if known, ok := latestShapes.Get(key); ok {
		entry := known.(*metav1.ManagedFieldsEntry).DeepCopy()
		entry.Time = new(metav1.Now())
		return entries{*entry}
	}
	owners := record()
	if len(owners) == 1 && owners[0].Size() < 16<<10 {
		latestShapes.Add(key, owners[0].DeepCopy())
	}
	return owners
}

// shapeOf blanks the texts in compact JSON that make no difference to which fields are set. It keeps names, what is in
// a list, which may be an item's key, and "", "0" and "0s", which may be a field left alone.
//
//	{"data":{"greeting":"hello"},"finalizers":["mine"]}  becomes  {"data":{"greeting":*},"finalizers":["mine"]}
func shapeOf(text []byte) (shape []byte) {
	for lists := 0; ; {
		between, rest, found := bytes.Cut(text, []byte(`"`))
		lists += bytes.Count(between, []byte("[")) - bytes.Count(between, []byte("]"))
		shape = append(shape, between...)
		if !found {
			return shape
		}
		end := 0
		for ; rest[end] != '"'; end++ {
			if rest[end] == '\\' {
				end++
			}
		}
		if isName := rest[end+1] == ':'; isName || lists > 0 || end == 0 || end <= 2 && rest[0] == '0' {
			shape = append(append(shape, '"'), rest[:end+1]...)
		} else {
			shape = append(shape, '*')
		}
		text = rest[end+1:]
	}
}
