package apiserver

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"slices"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/orrery-k8s/orrery/apiserver/internal/kinds"
	"github.com/orrery-k8s/orrery/apiserver/internal/limits"
)

func init() {
	// Each "copy" of a JSON patch can double the object, so a few dozen would fill any memory.
	jsonpatch.AccumulatedCopySizeLimit = limits.Bytes
}

// patch is an update that the server works out from the current object. So unlike a PUT it cannot be stale, unless it
// names a resourceVersion itself.
func (s *server) patch(w http.ResponseWriter, r *request) error {
	write, err := s.begin(r, "PatchOptions")
	if err != nil {
		return err
	}
	body, mediaType, err := readBody(r)
	if err != nil {
		return err
	}
	var options metav1.PatchOptions
	if err := cmp.Or(decodeParameters(r, &options),
		invalidOptions("PatchOptions", validation.ValidatePatchOptions(&options, types.PatchType(mediaType)))); err != nil {
		return err
	}
	if types.PatchType(mediaType) == types.ApplyPatchType {
		return s.apply(w, r, write, body, ptr.Deref(options.Force, false))
	}
	apply, err := parsePatch(r.kind, types.PatchType(mediaType), body)
	if err != nil {
		return err
	}
	item, err := s.registry.Update(r.Context(), write.Request, func(current kinds.Object) (kinds.Object, error) {
		return write.patched(r.kind.ShowThrough(r.sub, current), apply)
	})
	if err != nil {
		return err
	}
	return write.answer(w, http.StatusOK, item)
}

// patched returns what a patch makes of an object, read as if the client had sent that.
func (write *write) patched(current kinds.Object, apply patcher) (kinds.Object, error) {
	before, err := json.Marshal(current)
	if err != nil {
		return nil, err
	}
	after, err := apply.safely(before, current)
	if err := weigh(after, runtime.ContentTypeJSON); err != nil {
		return nil, err
	}
	var patched kinds.Object
	if err == nil {
		patched, err = write.decode(after, runtime.ContentTypeJSON)
	}
	if err != nil {
		return nil, apierrors.NewInvalid(write.Kind.GroupKind(), write.Name,
			field.ErrorList{field.Invalid(field.NewPath("patch"), field.OmitValueType{}, err.Error())})
	}
	if uid := patched.GetUID(); uid != "" && uid != current.GetUID() {
		return nil, apierrors.NewInvalid(write.Kind.GroupKind(), write.Name,
			field.ErrorList{field.Invalid(field.NewPath("metadata", "uid"), uid, "field is immutable")})
	}
	return patched, write.checkName(patched)
}

// A patcher applies a patch to an object's JSON.
type patcher func(before []byte, obj kinds.Object) ([]byte, error)

// safely applies a patch. The libraries panic at some malformed ones, such as a "replace" without a value.
func (apply patcher) safely(before []byte, obj kinds.Object) (after []byte, err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("it is malformed")
		}
	}()
	return apply(before, obj)
}

// parsePatch knows three kinds of patch. They differ in what they do to a list: a JSON patch edits it by position, a
// merge patch replaces it, and a strategic merge patch merges it by the key that the Go type's tags name.
func parsePatch(kind *kinds.Kind, sort types.PatchType, body []byte) (apply patcher, err error) {
	known := kind.Accepts([]string{
		string(types.JSONPatchType), string(types.MergePatchType), string(types.ApplyPatchType), string(types.StrategicMergePatchType),
	})
	if !slices.Contains(known, string(sort)) {
		return nil, unsupportedMediaType(known...)
	}
	switch sort {
	case types.JSONPatchType:
		var operations jsonpatch.Patch
		operations, err = jsonpatch.DecodePatch(body)
		apply = func(before []byte, _ kinds.Object) ([]byte, error) { return operations.Apply(before) }
	case types.MergePatchType:
		err = json.Unmarshal(body, new(map[string]json.RawMessage))
		apply = func(before []byte, _ kinds.Object) ([]byte, error) { return jsonpatch.MergePatch(before, body) }
	default:
		err = json.Unmarshal(body, new(map[string]json.RawMessage))
		apply = func(before []byte, obj kinds.Object) ([]byte, error) {
			if err := limits.CheckMerge(before, body); err != nil {
				return nil, err
			}
			return strategicpatch.StrategicMergePatch(before, body, obj)
		}
	}
	if err != nil {
		return nil, apierrors.NewBadRequest("error decoding patch: " + err.Error())
	}
	return apply, nil
}
