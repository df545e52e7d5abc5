package apiserver

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/orrery-k8s/orrery/apiserver/internal/cache"
)

// A stream writes the events of a watch: a line each in JSON, a length and a message in protobuf.
// After an error it writes nothing more, and flush reports that error.
type stream struct {
	format
	to      impatient
	batch   *bufio.Writer // the events since the last flush, if there are any
	flushed bool          // or even the headers have yet to be sent
	err     error
}

// Each write to a connection takes a system call and a goroutine's turn, so the events of a burst share them.
var batches = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 32<<10) }}

func (f format) stream(w http.ResponseWriter) *stream {
	if f.mediaType == runtime.ContentTypeProtobuf {
		w.Header().Set("Content-Type", f.mediaType+";stream=watch")
	} else {
		f.mediaType = runtime.ContentTypeJSON
		w.Header().Set("Content-Type", f.mediaType)
	}
	return &stream{format: f, to: impatientWith(w)}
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
	_ = s.flush() // the watch ends either way
}

func (s *stream) write(kind watch.EventType, object []byte, err error) {
	if s.err = errors.Join(s.err, err); s.err != nil {
		return
	}
	if s.batch == nil {
		s.batch = batches.Get().(*bufio.Writer)
		s.batch.Reset(s.to)
	}
	frame := s.batch.AvailableBuffer()
	if s.mediaType == runtime.ContentTypeProtobuf {
		event := metav1.WatchEvent{Type: string(kind), Object: runtime.RawExtension{Raw: object}}
		frame = slices.Grow(binary.BigEndian.AppendUint32(frame, uint32(event.Size())), event.Size())[:4+event.Size()]
		_, s.err = event.MarshalTo(frame[4:])
	} else {
		frame = append(append(append(frame, `{"type":"`+kind+`","object":`...), bytes.TrimSpace(object)...), "}\n"...)
	}
	if s.err == nil {
		_, s.err = s.batch.Write(frame)
	}
}

func (s *stream) flush() error {
	if s.batch != nil {
		s.err = errors.Join(s.err, s.batch.Flush())
		s.batch.Reset(nil)
		batches.Put(s.batch)
		s.batch, s.flushed = nil, false
	}
	if s.err == nil && !s.flushed {
		s.err, s.flushed = errors.Join(s.to.Flush(), s.to.SetWriteDeadline(time.Time{})), true
	}
	return s.err
}
