// Package ownership keeps metadata.managedFields: which client set which field of an object.
//
// Server-side apply rests on it. A client sends only the fields that it cares about. Those that it sent last time and
// now leaves out are removed, and one that another client has set to something else is a conflict. Any other write
// takes the fields that it changes without asking. The merging itself is apimachinery's, as in Kubernetes.
package ownership

import (
	"reflect"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/client-go/applyconfigurations"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	merging "sigs.k8s.io/structured-merge-diff/v6/schema"

	"github.com/orrery-k8s/orrery/apiserver/internal/kinds"
)

// Types knows which lists are sets or maps, and by which keys. The first call parses that, which takes a moment.
var Types = sync.OnceValue(func() managedfields.TypeConverter { return applyconfigurations.NewTypeConverter(scheme.Scheme) })

// Schema is what Types knows, by the names that OpenAPI has for the types.
var Schema = sync.OnceValue(func() *merging.Schema {
	typed, _ := Types().ObjectToTyped(kinds.ConfigMap.Empty()) // any object carries the whole of it
	return typed.Schema()
})

// Record gives a manager the fields in which obj differs from old, which is nil for a new object.
func Record(kind *kinds.Kind, sub *kinds.Subresource, old, obj kinds.Object, manager string) {
	record := func() []metav1.ManagedFieldsEntry {
		return managerOf(kind, sub).UpdateNoErrors(live(kind, old), kind.Show(obj), manager).(kinds.Object).GetManagedFields()
	}
	if old == nil {
		obj.SetManagedFields(asForItsShape(kind, obj, manager, record))
	} else {
		obj.SetManagedFields(record())
	}
}

// Apply returns old, which is nil for a new object, with a manager's configuration merged in. force takes the fields
// that are in conflict.
func Apply(
	kind *kinds.Kind, sub *kinds.Subresource, old kinds.Object, config *unstructured.Unstructured, manager string, force bool,
) (kinds.Object, error) {
	merged, err := managerOf(kind, sub).Apply(live(kind, old), config.DeepCopy(), manager, force)
	if apierrors.IsConflict(err) {
		return nil, err
	}
	var data []byte
	if err == nil {
		data, err = json.Marshal(merged)
	}
	obj := kind.Show(kind.Empty())
	if err == nil {
		err = json.Unmarshal(data, obj)
	}
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	obj = kind.Take(obj)
	kind.Default(obj)
	return obj, nil
}

func live(kind *kinds.Kind, old kinds.Object) kinds.Object {
	if old == nil {
		old = kind.Empty()
	}
	return kind.Show(old)
}

// Unchanged reports whether two versions are the same but for when their fields were set. A client that sends
// what the defaults then undo has touched its fields, and changed nothing.
func Unchanged(old, obj kinds.Object) bool {
	before, after := old.GetManagedFields(), obj.GetManagedFields()
	for _, entry := range after {
		if !slices.ContainsFunc(before, func(was metav1.ManagedFieldsEntry) bool {
			was.Time = entry.Time
			return reflect.DeepEqual(was, entry)
		}) {
			return false
		}
	}
	defer obj.SetManagedFields(after)
	obj.SetManagedFields(before)
	return len(before) == len(after) && equality.Semantic.DeepEqual(old, obj)
}

type window struct {
	kind *kinds.Kind
	sub  *kinds.Subresource
}

var builtInManagers sync.Map // of *managedfields.FieldManager, by window

func managerOf(kind *kinds.Kind, sub *kinds.Subresource) *managedfields.FieldManager {
	managers := &builtInManagers
	if kind.Custom != nil {
		managers = &kind.Custom.Managers
	}
	if known, ok := managers.Load(window{kind, sub}); ok {
		return known.(*managedfields.FieldManager)
	}
	manager := newManager(kind, sub)
	managers.Store(window{kind, sub}, manager)
	return manager
}

func newManager(kind *kinds.Kind, sub *kinds.Subresource) (manager *managedfields.FieldManager) {
	// Nobody comes to own what their write cannot change.
	ignored := fieldpath.NewSet()
	if sub.Name == "status" {
		ignored.Insert(fieldpath.MakePathOrDie("spec"))
	} else if kind.Subresource("status") != nil {
		ignored.Insert(fieldpath.MakePathOrDie("status"))
	}
	types, version := Types(), kind.GroupVersion()
	if kind.Custom != nil || kind == kinds.CustomResourceDefinition {
		types = typesOf(kind)
	}
	var versions interface {
		runtime.ObjectConvertor
		runtime.ObjectCreater
	} = oneVersion{scheme.Scheme, kind.GroupVersionKind}
	if kind.Custom != nil {
		versions = anyVersion{scheme.Scheme, kind}
	}
	manager, _ = managedfields.NewDefaultFieldManager( // fails only without types
		types, versions, noDefaults{}, versions, kind.GroupVersionKind, version, sub.Name,
		map[fieldpath.APIVersion]fieldpath.Filter{fieldpath.APIVersion(version.String()): fieldpath.NewExcludeSetFilter(ignored)})
	return manager
}

// oneVersion converts nothing. What a client says that it owns in some other version is then forgotten.
type oneVersion struct {
	*runtime.Scheme
	kind schema.GroupVersionKind
}

func (v oneVersion) ConvertToVersion(obj runtime.Object, target runtime.GroupVersioner) (runtime.Object, error) {
	if wanted, _ := target.KindForGroupVersionKinds([]schema.GroupVersionKind{v.kind}); wanted != v.kind {
		return nil, runtime.NewNotRegisteredErrForKind("orrery", wanted)
	}
	if obj.GetObjectKind().GroupVersionKind().Empty() { // the library has just made it
		obj.GetObjectKind().SetGroupVersionKind(v.kind)
	}
	return obj, nil
}

// noDefaults leaves them until the object has its Go type.
type noDefaults struct{}

func (noDefaults) Default(runtime.Object) {}
