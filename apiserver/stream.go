package apiserver

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/orrery-k8s/orrery/apiserver/internal/cache"
)

// stalledWatcher is how long a client may take nothing of a watch before it is dropped.
const stalledWatcher = 30 * time.Second

// A stream writes the events of a watch: a line each in JSON, a length and a message in protobuf.
// After an error it writes nothing more, and flush reports that error.
type stream struct {
	format
	w       http.ResponseWriter
	control *http.ResponseController
	err     error
}

func (f format) stream(w http.ResponseWriter) *stream {
	if f.mediaType == runtime.ContentTypeProtobuf {
		w.Header().Set("Content-Type", f.mediaType+";stream=watch")
	} else {
		f.mediaType = runtime.ContentTypeJSON
		w.Header().Set("Content-Type", f.mediaType)
	}
	return &stream{format: f, w: w, control: http.NewResponseController(w)}
}

func (s *stream) send(kind watch.EventType, item *cache.Item) {
	data, err := s.encodeItem(item)
	s.write(kind, data, err)
	s.noHeaders = true // a table's columns are sent once
}

func (s *stream) bookmark(revision int64, annotations map[string]string) {
	mark := s.kind.Empty()
	mark.SetAnnotations(annotations)
	data, err := s.encodeItem(cache.NewItem(mark, revision))
	s.write(watch.Bookmark, data, err)
}

// fail reports an error within the stream, since the status line has long been sent.
func (s *stream) fail(reason *apierrors.StatusError) {
	data, err := s.encode(statusOf(reason))
	s.write(watch.Error, data, err)
}

func (s *stream) write(kind watch.EventType, object []byte, err error) {
	if s.err = errors.Join(s.err, err); s.err != nil {
		return
	}
	var frame []byte
	if s.mediaType == runtime.ContentTypeProtobuf {
		event := metav1.WatchEvent{Type: string(kind), Object: runtime.RawExtension{Raw: object}}
		frame = binary.BigEndian.AppendUint32(make([]byte, 0, 4+event.Size()), uint32(event.Size()))[:4+event.Size()]
		_, s.err = event.MarshalTo(frame[4:])
	} else {
		frame = fmt.Appendf(nil, `{"type":%q,"object":%s}`+"\n", kind, bytes.TrimSpace(object))
	}
	if s.err = errors.Join(s.err, s.control.SetWriteDeadline(time.Now().Add(stalledWatcher))); s.err == nil {
		_, s.err = s.w.Write(frame)
	}
}

func (s *stream) flush() error {
	if s.err == nil {
		s.err = errors.Join(s.control.Flush(), s.control.SetWriteDeadline(time.Time{}))
	}
	return s.err
}
