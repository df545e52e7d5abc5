package apiserver

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/orrery-k8s/orrery/apiserver/internal/kinds"
	"github.com/orrery-k8s/orrery/apiserver/internal/limits"
)

var errTooLarge = apierrors.NewRequestEntityTooLargeError(fmt.Sprint("limit is ", limits.Bytes))

// readBody returns a request's body and its media type.
func readBody(r *request) ([]byte, string, error) {
	if r.ContentLength > limits.Bytes {
		return nil, "", errTooLarge
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, limits.Bytes+1))
	if err != nil {
		return nil, "", apierrors.NewBadRequest("reading the body: " + err.Error())
	}
	if len(body) > limits.Bytes {
		return nil, "", errTooLarge
	}
	mediaType, _, _ := strings.Cut(r.Header.Get("Content-Type"), ";")
	mediaType = cmp.Or(strings.ToLower(strings.TrimSpace(mediaType)), runtime.ContentTypeJSON)
	body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	return body, mediaType, weigh(body, mediaType)
}

func weigh(body []byte, mediaType string) error {
	check := limits.CheckJSON
	if mediaType == runtime.ContentTypeProtobuf {
		check = limits.CheckProtobuf
	} else if strings.HasSuffix(mediaType, "yaml") && !json.Valid(body) {
		check = limits.CheckYAML
	}
	err := check(body)
	if _, tooMuch := errors.AsType[limits.Error](err); tooMuch {
		return apierrors.NewRequestEntityTooLargeError(err.Error())
	} else if err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	return nil
}

// decode reads the object that a write carries, and deals with unknown and repeated fields as the client asked.
func (write *write) decode(body []byte, mediaType string) (kinds.Object, error) {
	shape := write.Kind.Shape(write.Subresource)
	read := readTyped
	if write.Kind.Custom != nil && write.Subresource.Shape.Empty() {
		read = write.readCustom
	}
	sent, complaints, err := read(body, mediaType, shape)
	switch {
	case err != nil:
		return nil, err
	case len(complaints) > 0 && write.validation == metav1.FieldValidationStrict:
		return nil, unreadable(shape, shape, runtime.NewStrictDecodingError(complaints))
	case write.validation != metav1.FieldValidationIgnore:
		write.warnings = nil
		for _, complaint := range complaints {
			write.warnings = append(write.warnings, complaint.Error())
		}
	}
	if write.Subresource.Shape.Empty() {
		sent = write.Kind.Take(sent)
	}
	return sent, nil
}

func readTyped(body []byte, mediaType string, shape schema.GroupVersionKind) (_ kinds.Object, complaints []error, err error) {
	empty, err := scheme.Scheme.New(shape)
	if err != nil {
		return nil, nil, err
	}
	complaints, err = unmarshal(body, mediaType, shape, empty)
	if err == nil && mediaType == runtime.ContentTypeProtobuf && len(body) > 2*limits.Entries { // only now can lists be told from strings
		asJSON, _ := json.Marshal(empty)
		err = weigh(asJSON, runtime.ContentTypeJSON)
	}
	return empty.(kinds.Object), complaints, err
}

// unmarshal fills "into" from JSON, YAML or protobuf, and returns its complaints about unknown and repeated fields.
func unmarshal(body []byte, mediaType string, want schema.GroupVersionKind, into runtime.Object) (complaints []error, err error) {
	if mediaType == runtime.ContentTypeYAML {
		document, err := onlyDocument(body)
		if err != nil {
			return nil, unreadable(want, want, err)
		}
		body, mediaType, complaints = document.json, runtime.ContentTypeJSON, document.complaints
	}
	codec, ok := runtime.SerializerInfoForMediaType(scheme.Codecs.SupportedMediaTypes(), mediaType)
	if !ok {
		return nil, unsupportedMediaType(runtime.ContentTypeJSON, runtime.ContentTypeYAML, runtime.ContentTypeProtobuf)
	}
	if want.Kind == "DeleteOptions" {
		want.Group = "" // clients send it under the group of the object, and the scheme knows it under all of them
	}
	if _, untyped := into.(runtime.Unstructured); !untyped { // or it has no quantities
		if err := refuseMonsters(body, want); err != nil {
			return nil, unreadable(want, want, err)
		}
	}
	if mediaType == runtime.ContentTypeJSON && isFlawless(body, want, into) {
		return complaints, nil
	}
	decoded, found, err := codec.StrictSerializer.Decode(body, &want, into)
	if runtime.IsNotRegisteredError(err) && want.Kind == "DeleteOptions" && found.Kind == want.Kind { // a custom resource's group
		decoded, err = into, yaml.Unmarshal(body, into)
	}
	if strict, ok := runtime.AsStrictDecodingError(err); ok {
		complaints, err = append(complaints, strict.Errors()...), nil
	}
	if err == nil && decoded != into {
		err = errors.New("the URL is that of another kind")
	}
	if err != nil {
		return nil, unreadable(*cmp.Or(found, &want), want, err)
	}
	return complaints, nil
}

// isFlawless decodes JSON in half the time of the codec, which first parses it all to find its kind. If there is anything
// to say about it, it leaves that to the codec.
func isFlawless(body []byte, want schema.GroupVersionKind, into runtime.Object) bool {
	if _, untyped := into.(runtime.Unstructured); untyped {
		return false
	}
	complaints, err := strictjson.UnmarshalStrict(body, into)
	if err == nil && complaints == nil && into.GetObjectKind().GroupVersionKind() == want {
		return true
	}
	reflect.ValueOf(into).Elem().SetZero()
	return false
}

// refuseMonsters is a trial run, for the rare body with a number that would keep the decoder busy.
func refuseMonsters(body []byte, want schema.GroupVersionKind) error {
	spoilt := limits.Defuse(body)
	if spoilt == nil {
		return nil
	}
	_, _, err := scheme.Codecs.UniversalDeserializer().Decode(spoilt, &want, nil)
	if _, otherMistake := errors.AsType[*json.UnmarshalTypeError](err); err == nil || otherMistake {
		return err
	}
	return fmt.Errorf("%w (%w)", limits.ErrMonster, err)
}

// checkName makes the object agree with the URL, which may supply its namespace.
func (write *write) checkName(obj kinds.Object) error {
	if write.Kind.Namespaced && obj.GetNamespace() != "" && obj.GetNamespace() != write.Namespace {
		return apierrors.NewBadRequest("the namespace of the provided object does not match the namespace sent on the request")
	}
	obj.SetNamespace(write.Namespace)
	if write.Name != "" && obj.GetName() != write.Name {
		return apierrors.NewBadRequest(
			fmt.Sprintf("the name of the object (%s) does not match the name on the URL (%s)", obj.GetName(), write.Name))
	}
	return nil
}

func unreadable(found, want schema.GroupVersionKind, err error) error {
	return apierrors.NewBadRequest(fmt.Sprintf("%s in version %q cannot be handled as a %s: %v",
		cmp.Or(found.Kind, want.Kind), cmp.Or(found.Version, want.Version), want.Kind, err))
}

func unsupportedMediaType(accepted ...string) error {
	return failure(http.StatusUnsupportedMediaType, metav1.StatusReasonUnsupportedMediaType,
		"the body of the request was in an unknown format - accepted media types include: "+strings.Join(accepted, ", "))
}
