package redis

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

// Redis keeps its data in two ways. A snapshot is written from time to time, and at a clean shutdown. With "appendonly
// yes", each change is also appended to a file, and so survives even SIGKILL. Here, both files are lists of commands.

const appendOnlyFile = "appendonlydir/appendonly.aof.1.incr.aof"

type persistence struct {
	isLoading     bool
	changes       int64 // since the last snapshot
	lastSave      time.Time
	lastFailure   time.Time // of a snapshot in the background; zero after a success
	appended      *kernel.File
	appendedDB    int64 // the database that the file has selected at its end
	rewrittenSize int64
	appendError   error
}

// load reads the data at the start. With "appendonly yes", the snapshot is ignored.
func (s *server) load() {
	name, source := s.config.get("dbfilename"), "disk"
	if s.config.get("appendonly") == "yes" {
		name, source = appendOnlyFile, "append only file"
	}
	started := time.Now()
	err := s.replay(name)
	if err == nil {
		s.log('*', "DB loaded from %s: %.3f seconds", source, time.Since(started).Seconds())
	} else if !errors.Is(err, memfs.ErrNotExist) {
		s.log('#', "Fatal error loading the DB: %v. Exiting.", err)
		s.process.Exit(1)
	}
	if err := s.rewriteAppendOnlyFile(); err != nil {
		s.log('#', "Can't open or create append-only dir %s: %v", path.Dir(appendOnlyFile), err)
		s.process.Exit(1)
	}
}

func (s *server) replay(name string) error {
	file, err := s.process.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	s.isLoading = true
	defer func() { s.isLoading = false }()
	c, in := &client{server: s}, newReader(s.process, file)
	defer in.release()
	if magic, _ := in.Peek(len("REDIS")); string(magic) == "REDIS" {
		s.process.Exit(s.process.NotSimulated("redis-server: reading %s, which a real server has written", name))
	}
	for {
		words, err := in.command()
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil
		}
		if err != nil || len(words) == 0 || (words[0] != "select" && commands()[strings.ToLower(words[0])].effect == reads) {
			return memfs.ErrInvalid
		}
		c.execute(words)
	}
}

// writeAll replaces a file by one with all the data. If that fails, the old file stays.
func (s *server) writeAll(name string) error {
	s.removeExpired()
	temporary := path.Join(path.Dir(name), fmt.Sprintf("temp-%d.rdb", s.process.PID))
	file, err := s.process.Create(temporary)
	if err != nil {
		return err
	}
	defer file.Close()
	out := bufio.NewWriter(file)
	for k, e := range s.entries {
		s.visit(10 + len(e.items))
		write(out, []any{"select", strconv.FormatInt(k.database, 10)})
		write(out, array(commandFor(k.name, e)))
		if !e.expires.IsZero() {
			write(out, array(expiryCommandFor(k.name, e)))
		}
	}
	if err := out.Flush(); err != nil {
		_ = s.process.Unlink(temporary)
		return err
	}
	return s.process.Rename(temporary, name)
}

// commandFor returns a command that creates an entry.
func commandFor(name string, e *entry) []string {
	switch e.kind {
	case "list":
		return append([]string{"rpush", name}, e.items...)
	case "set":
		return append([]string{"sadd", name}, e.items...)
	case "hash":
		return append([]string{"hset", name}, e.pairs()...)
	}
	return []string{"set", name, e.text}
}

func expiryCommandFor(name string, e *entry) []string {
	return []string{"pexpireat", name, strconv.FormatInt(e.expires.UnixMilli(), 10)}
}

func (s *server) saveSnapshot() bool {
	if err := s.writeAll(s.config.get("dbfilename")); err != nil {
		s.log('#', "Failed opening the temp RDB file temp-%d.rdb (in server root dir %s) for saving: %v", s.process.PID, s.process.Dir, err)
		return false
	}
	s.changes, s.lastSave, s.lastFailure = 0, time.Now(), time.Time{}
	s.log('*', "DB saved on disk")
	return true
}

func (s *server) saveInBackground() {
	if s.saveSnapshot() {
		s.log('*', "Background saving terminated with success")
		return
	}
	s.lastFailure = time.Now()
	s.log('#', "Background saving error")
}

func (s *server) cannotSave() bool {
	return !s.lastFailure.IsZero() && s.config.get("save") != "" && s.config.get("stop-writes-on-bgsave-error") == "yes"
}

// saveIfDue applies save points such as "300 100": after 300 seconds, if there were 100 changes. It returns a channel
// for the time of the next snapshot, or nil if none is needed.
func (s *server) saveIfDue() <-chan time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	const retryDelay = 5 * time.Second
	var waits []time.Duration
	for point := range slices.Chunk(strings.Fields(s.config.get("save")), 2) {
		seconds, _ := strconv.ParseInt(point[0], 10, 32)
		changes, _ := strconv.ParseInt(point[1], 10, 64)
		if s.changes < max(changes, 1) {
			continue
		}
		wait := max(time.Until(s.lastSave.Add(time.Duration(seconds)*time.Second)), time.Until(s.lastFailure.Add(retryDelay)))
		if wait <= 0 {
			s.log('*', "%d changes in %d seconds. Saving...", changes, seconds)
			s.saveInBackground()
			return time.After(retryDelay)
		}
		waits = append(waits, wait)
	}
	if waits == nil {
		return nil
	}
	return time.After(slices.Min(waits))
}

// rewriteAppendOnlyFile starts the file again from the current data, if there is to be one.
func (s *server) rewriteAppendOnlyFile() error {
	if s.appended != nil {
		_ = s.appended.Close()
	}
	s.appended, s.appendedDB, s.appendError = nil, -1, nil
	if s.config.get("appendonly") == "yes" {
		s.appendError = s.createAppendOnlyFile()
	}
	return s.appendError
}

func (s *server) createAppendOnlyFile() error {
	if err := s.process.MkdirAll(path.Dir(appendOnlyFile), 0o755); err != nil {
		return err
	}
	if err := s.writeAll(appendOnlyFile); err != nil {
		return err
	}
	file, err := s.process.OpenFile(appendOnlyFile, memfs.WriteOnly|memfs.Append, 0)
	if err != nil {
		return err
	}
	info, _ := file.Stat()
	s.appended, s.rewrittenSize = file, info.Size
	return nil
}

// recordCommand records a command that has changed the data. An expiry is added as a point in time, so that it does not
// start again when the file is loaded.
func (c *client) recordCommand(words []string) {
	c.record(c.database, words...)
	if len(words) > 1 {
		if e := c.entries[key{c.database, words[1]}]; e != nil && !e.expires.IsZero() {
			c.appendCommand(c.database, expiryCommandFor(words[1], e))
		}
	}
	const minSizeToRewrite = 1 << 20
	if c.appended != nil {
		if info, _ := c.appended.Stat(); info.Size > 2*c.rewrittenSize+minSizeToRewrite {
			_ = c.rewriteAppendOnlyFile() // the next command reports an error
		}
	}
}

func (s *server) record(database int64, words ...string) {
	if s.isLoading {
		return
	}
	s.changes++
	select {
	case s.changed <- struct{}{}:
	default:
	}
	s.appendCommand(database, words)
}

func (s *server) appendCommand(database int64, words []string) {
	if s.appended == nil || s.appendError != nil {
		return
	}
	out := bufio.NewWriter(s.appended)
	if database != s.appendedDB {
		write(out, []any{"select", strconv.FormatInt(database, 10)})
		s.appendedDB = database
	}
	write(out, array(words))
	s.appendError = out.Flush()
}
