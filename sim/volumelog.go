package sim

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/orrery-k8s/orrery/sim/memfs"
)

// A volumeLog is a memfs.Store that keeps a whole volume in one file of the host. So a file name that a container
// chooses is only data, and never becomes a path of the host.
//
// The file is a sequence of JSON values: a snapshot, and then the changes since. Names and data are in base64. This log
// creates the file "note" with the mode 644, and writes "hello" to it:
//
//	{"files":{}}
//	{"op":"create","file":0,"name":"bm90ZQ==","id":7,"attributes":{"mode":420,"uid":1000},"time":1767225600000000000}
//	{"op":"append","file":7,"data":"aGVsbG8K","time":1767225600000000000}
type volumeLog struct {
	dir       string
	lock      *os.File // the directory, open while it is locked
	file      *os.File // nil if there is no log yet; kept open, so that no later file gets its inode number
	end       int64    // the offset after the last complete value
	compactAt int64    // after a compaction has failed, the size at which to try again
}

// minCompactionBytes is the size below which a log is not worth rewriting.
const minCompactionBytes = 1 << 20

func (l *volumeLog) path() string { return filepath.Join(l.dir, "files.json") }

// Lock implements memfs.Store. It locks the directory and not the file, because compaction replaces the file.
func (l *volumeLog) Lock(reset func(), apply func(memfs.Change) error) error {
	lock, err := os.Open(l.dir)
	if err != nil {
		return err
	}
	l.lock = lock
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		l.Unlock()
		return err
	}
	if err := l.replay(reset, apply); err != nil {
		l.Unlock()
		return fmt.Errorf("reading %s: %w", l.path(), err)
	}
	return nil
}

// Unlock implements memfs.Store. Closing the directory releases the lock.
func (l *volumeLog) Unlock() { _ = l.lock.Close() }

// replay applies the part of the log that this process has not read yet.
func (l *volumeLog) replay(reset func(), apply func(memfs.Change) error) error {
	info, err := os.Stat(l.path())
	if errors.Is(err, fs.ErrNotExist) {
		l.setFile(nil, 0)
		reset()
		return nil
	}
	if err != nil {
		return err
	}
	if !l.isOpenFileCurrent(info) {
		file, err := os.OpenFile(l.path(), os.O_RDWR, 0)
		if err != nil {
			return err
		}
		l.setFile(file, 0)
	}
	if l.end == 0 {
		if err := l.replaySnapshot(reset, apply); err != nil {
			return err
		}
	}
	if l.end == info.Size() {
		return nil
	}
	return l.replayChanges(apply)
}

// isOpenFileCurrent reports whether the open file is still the log. It is not after another process has compacted it.
func (l *volumeLog) isOpenFileCurrent(current fs.FileInfo) bool {
	open, err := l.file.Stat() // fails for nil
	return err == nil && os.SameFile(open, current) && current.Size() >= l.end
}

// setFile switches to another file, which has been read up to the offset end.
func (l *volumeLog) setFile(file *os.File, end int64) {
	if l.file != nil {
		_ = l.file.Close()
	}
	l.file = file
	l.end = end
	l.compactAt = 0
}

// decoder returns a JSON decoder for the unread part of the log.
func (l *volumeLog) decoder() *json.Decoder {
	return json.NewDecoder(io.NewSectionReader(l.file, l.end, math.MaxInt64-l.end))
}

// A snapshot is a file, or a directory with everything in it.
type snapshot struct {
	Content []byte              `json:"content"`
	Files   map[string]snapshot `json:"files"` // nil for a file
}

// replaySnapshot empties the volume, and fills it from the snapshot at the start of the log.
func (l *volumeLog) replaySnapshot(reset func(), apply func(memfs.Change) error) error {
	var root snapshot
	decoder := l.decoder()
	if err := decoder.Decode(&root); err != nil {
		return err
	}
	reset()
	for _, change := range root.appendChanges(nil, 0) {
		if err := apply(change); err != nil {
			return err
		}
	}
	l.end = decoder.InputOffset()
	return nil
}

// appendChanges appends the changes that build a snapshot in the file with an ID. It numbers the files in the order of
// their paths, so that all processes agree on their IDs.
func (s snapshot) appendChanges(changes []memfs.Change, id uint64) []memfs.Change {
	if len(s.Content) > 0 {
		changes = append(changes, memfs.AppendChange(id, s.Content))
	}
	for _, name := range slices.Sorted(maps.Keys(s.Files)) {
		child := s.Files[name]
		childID := uint64(len(changes) + 1)
		changes = append(changes, memfs.CreateChange(id, name, childID, child.Files != nil))
		changes = child.appendChanges(changes, childID)
	}
	return changes
}

// replayChanges applies the changes from the current offset to the end of the log.
func (l *volumeLog) replayChanges(apply func(memfs.Change) error) error {
	start := l.end
	decoder := l.decoder()
	for {
		var change memfs.Change
		err := decoder.Decode(&change)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if errors.Is(err, io.ErrUnexpectedEOF) {
			// A process died during this write. It never reported the write as successful, so it is safe to drop.
			return l.file.Truncate(l.end)
		}
		if err != nil {
			return err
		}
		if err := apply(change); err != nil {
			return err
		}
		l.end = start + decoder.InputOffset()
	}
}

// Append implements memfs.Store. The first change creates the file.
func (l *volumeLog) Append(change memfs.Change) error {
	if l.file == nil {
		return containerError(l.rewrite(slices.Values([]memfs.Change{change})))
	}
	line := encodeChange(change)
	if _, err := l.file.WriteAt(line, l.end); err != nil {
		_ = l.file.Truncate(l.end) // if this fails, the next replay removes the partial write
		return containerError(err)
	}
	l.end += int64(len(line))
	return nil
}

// encodeChange returns a change as a new line of the log.
func encodeChange(change memfs.Change) []byte {
	data, _ := json.Marshal(change) // bytes and numbers always encode
	return append([]byte("\n"), data...)
}

// containerError returns the error that a container sees for an error of the host's disk.
func containerError(err error) error {
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG) {
		return memfs.ErrNoSpace
	}
	return err
}

// Compact implements memfs.Store. It rewrites the log once that is twice as large as the volume. If rewriting fails,
// the old log is still complete.
func (l *volumeLog) Compact(size int64, changes iter.Seq[memfs.Change]) {
	if l.end < 2*size+minCompactionBytes || l.end < l.compactAt {
		return
	}
	if err := l.rewrite(changes); err != nil {
		l.compactAt = l.end + size
	}
}

// rewrite replaces the log atomically: it writes a new file, and then renames it.
func (l *volumeLog) rewrite(changes iter.Seq[memfs.Change]) error {
	file, err := os.OpenFile(l.path()+".new", os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	size, err := writeLog(file, changes)
	if err == nil {
		err = os.Rename(file.Name(), l.path())
	}
	if err != nil {
		_ = file.Close()
		_ = os.Remove(file.Name())
		return err
	}
	l.setFile(file, size)
	return nil
}

// writeLog writes an empty snapshot and the changes to a new file, and returns the file's size.
func writeLog(file *os.File, changes iter.Seq[memfs.Change]) (int64, error) {
	w := bufio.NewWriter(file) // Flush returns the first error of any write
	_, _ = w.WriteString(`{"files":{}}`)
	for change := range changes {
		_, _ = w.Write(encodeChange(change))
	}
	if err := w.Flush(); err != nil {
		return 0, err
	}
	// Without Sync, a power failure after the rename could leave an empty log.
	if err := file.Sync(); err != nil {
		return 0, err
	}
	return file.Seek(0, io.SeekCurrent)
}
