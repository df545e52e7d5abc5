package apiserver

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"github.com/munnerz/goautoneg"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/orrery-k8s/orrery/apiserver/internal/cache"
	"github.com/orrery-k8s/orrery/apiserver/internal/kinds"
)

// A format is how a client wants its answer.
type format struct {
	*request
	mediaType string // JSON, YAML or protobuf
	as        string // "" for the objects themselves, asTable or asMetadata
	noHeaders bool   // for asTable
}

const (
	asTable    = "Table"                 // what kubectl prints
	asMetadata = "PartialObjectMetadata" // all that the garbage collector needs
)

// negotiate picks the first format in the Accept header that the server can make.
func negotiate(r *request) (format, error) {
	if r.Header.Get("Accept") == "" {
		return format{request: r, mediaType: runtime.ContentTypeJSON}, nil
	}
	for _, wish := range goautoneg.ParseAccept(r.Header.Get("Accept")) {
		f := format{request: r, mediaType: wish.Type + "/" + wish.SubType, as: strings.TrimSuffix(wish.Params["as"], "List")}
		if f.mediaType == "*/*" || f.mediaType == "application/*" {
			f.mediaType = runtime.ContentTypeJSON
		}
		_, known := runtime.SerializerInfoForMediaType(scheme.Codecs.SupportedMediaTypes(), f.mediaType)
		convertible := r.sub != nil && r.sub.Shape.Empty() && wish.Params["g"] == metav1.GroupName && wish.Params["v"] == "v1" &&
			(f.as == asMetadata || f.as == asTable && f.mediaType != runtime.ContentTypeProtobuf)
		plain := f.as == "" && (r.kind == nil || r.sub == nil || !r.sub.Shape.Empty() || len(r.kind.Accepts([]string{f.mediaType})) > 0)
		if known && (plain || convertible) {
			return f, nil
		}
	}
	return format{}, failure(http.StatusNotAcceptable, metav1.StatusReasonNotAcceptable,
		"only the following media types are accepted: application/json, application/yaml, application/vnd.kubernetes.protobuf")
}

func (f format) encode(obj runtime.Object) ([]byte, error) {
	codec, _ := runtime.SerializerInfoForMediaType(scheme.Codecs.SupportedMediaTypes(), f.mediaType)
	return runtime.Encode(codec.Serializer, obj)
}

func (f format) encodeItem(item *cache.Item) ([]byte, error) {
	switch {
	case f.as == asTable: // shows ages, so it cannot be kept
		return f.encode(f.table([]*cache.Item{item}, metav1.ListMeta{ResourceVersion: item.Object.GetResourceVersion()}))
	case f.as == asMetadata:
		return item.Encoded(f.mediaType+f.as, func(obj kinds.Object) ([]byte, error) { return f.encode(metadataOf(obj)) })
	case !f.sub.Shape.Empty():
		return f.encode(f.sub.View(item.Object))
	}
	return item.Encoded(f.mediaType+f.kind.Prefix(), func(obj kinds.Object) ([]byte, error) { return f.encode(f.kind.Show(obj)) })
}

func (f format) encodeList(items []*cache.Item, place metav1.ListMeta) ([]byte, error) {
	if f.as == asTable {
		return f.encode(f.table(items, place))
	}
	if f.kind.Custom != nil && f.as == "" {
		return f.encodeCustomList(items, place)
	}
	kind := f.kind.GroupVersion().WithKind(f.kind.ListKind())
	var list runtime.Object = &metav1.PartialObjectMetadataList{}
	var err error
	if f.as == asMetadata {
		kind = metav1.SchemeGroupVersion.WithKind(asMetadata + "List")
	} else if list, err = scheme.Scheme.New(kind); err != nil {
		return nil, err
	}
	list.GetObjectKind().SetGroupVersionKind(kind)
	*list.(metav1.ListMetaAccessor).GetListMeta().(*metav1.ListMeta) = place
	if f.as == "" && f.mediaType == runtime.ContentTypeJSON {
		return f.joinJSON(list, items)
	}
	objects := make([]runtime.Object, len(items))
	for i, item := range items {
		objects[i] = f.kind.Show(item.Object)
		if f.as == asMetadata {
			objects[i] = metadataOf(item.Object)
		}
	}
	if err := meta.SetList(list, objects); err != nil {
		return nil, err
	}
	return f.encode(list)
}

// encodeCustomList differs in that each item does repeat its kind and version.
func (f format) encodeCustomList(items []*cache.Item, place metav1.ListMeta) (_ []byte, err error) {
	list := &metav1.List{ListMeta: place, Items: make([]runtime.RawExtension, len(items))}
	list.SetGroupVersionKind(f.kind.GroupVersion().WithKind(f.kind.ListKind()))
	asJSON := format{request: f.request, mediaType: runtime.ContentTypeJSON}
	for i, item := range items {
		if list.Items[i].Raw, err = asJSON.encodeItem(item); err != nil {
			return nil, err
		}
	}
	return f.encode(list)
}

// joinJSON makes a list from each item's JSON, which has usually been made before. A list's items do not repeat
// their kind and version.
func (f format) joinJSON(empty runtime.Object, items []*cache.Item) ([]byte, error) {
	list, err := f.encode(empty)
	pieces := [][]byte{bytes.TrimSuffix(list, []byte("null}\n")), []byte("[")}
	for i := 0; i < len(items) && err == nil; i++ {
		var item []byte
		item, err = f.encodeItem(items[i])
		opening := []byte(`,{"metadata":`)
		_, fields, _ := bytes.Cut(bytes.TrimSpace(item), opening[2:])
		if i == 0 {
			opening = opening[1:]
		}
		pieces = append(pieces, opening, fields)
	}
	return bytes.Join(append(pieces, []byte("]}\n")), nil), err
}

func (f format) send(w http.ResponseWriter, code int, obj runtime.Object) error {
	data, err := f.encode(obj)
	return f.sendBytes(w, code, data, err)
}

func (f format) sendItem(w http.ResponseWriter, code int, item *cache.Item) error {
	data, err := f.encodeItem(item)
	return f.sendBytes(w, code, data, err)
}

func (f format) sendList(w http.ResponseWriter, items []*cache.Item, place metav1.ListMeta) error {
	data, err := f.encodeList(items, place)
	return f.sendBytes(w, http.StatusOK, data, err)
}

// sendJSON answers with a document that is no object of a kind.
func sendJSON[T any](w http.ResponseWriter, r *request, document T) error {
	return sendJSONAs(w, r, runtime.ContentTypeJSON, document)
}

func sendJSONAs[T any](w http.ResponseWriter, r *request, mediaType string, document T) error {
	data, err := json.Marshal(document)
	return format{request: r, mediaType: mediaType}.sendBytes(w, http.StatusOK, append(data, '\n'), err)
}

func (f format) sendBytes(w http.ResponseWriter, code int, data []byte, err error) error {
	if err != nil {
		return err
	}
	var indented bytes.Buffer
	if strings.HasPrefix(f.mediaType, runtime.ContentTypeJSON) && f.forHumans() && json.Indent(&indented, data, "", "  ") == nil {
		data = indented.Bytes()
	}
	w.Header().Set("Content-Type", f.mediaType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(code)
	var to io.Writer = w
	if len(data) > 4<<10 { // less fits into the server's buffer
		to = impatientWith(w)
	}
	_, _ = to.Write(data) // a client that has left cannot be told so
	return nil
}

func (f format) forHumans() bool {
	if f.URL.Query().Has("pretty") {
		return f.flag("pretty")
	}
	actor := f.actor()
	return actor == "curl" || actor == "Wget" || actor == "Mozilla"
}
