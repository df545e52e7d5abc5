package files

import (
	"bufio"
	"compress/gzip"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

const (
	gzipMagic = "\x1f\x8b" // the first bytes of compressed data

	compressorSize = 1200 << 10 // the memory of a gzip.Writer
	compressCost   = 150 * time.Nanosecond
	decompressCost = 60 * time.Nanosecond
	streamCost     = 5 * time.Millisecond // of setting up either
)

var (
	errInvalidMagic = errors.New("invalid magic")
	errCorrupted    = errors.New("corrupted data")
)

// A compressor is one run of gzip, gunzip or zcat.
type compressor struct {
	*command
	decompresses, toStdout bool
}

func gzipProgram(p *kernel.Process) int {
	// The levels -1 to -9 change only the size of the result, which differs between the implementations anyway.
	c := parse(p, "c,stdout d,decompress f,force k,keep t,test q,quiet n,no-name 1,2,3,4,5,6,7,8,9,fast,best")
	return compressor{c, c.Has("d") || c.Has("t"), c.Has("c")}.run()
}

func gunzip(p *kernel.Process) int {
	c := parse(p, "c,stdout d,decompress f,force k,keep t,test q,quiet n,no-name")
	return compressor{c, true, c.Has("c")}.run()
}

func zcat(p *kernel.Process) int { return compressor{parse(p, ""), true, true}.run() }

func (c compressor) run() int {
	for _, name := range c.operandsOr("-") {
		if name != "-" {
			c.convertFile(name)
			continue
		}
		if c.decompresses && c.Stdin.Terminal() != nil && !c.Has("f") {
			return c.Fail(1, "compressed data not read from terminal, use -f to force it")
		}
		c.convert(c.Stdout, c.Stdin)
	}
	return c.status()
}

// convertFile replaces a file by its compressed or decompressed form. It removes the file only if that has succeeded.
func (c compressor) convertFile(name string) {
	info, err := c.visit(name, true)
	if err == nil && info.IsDir() {
		err = memfs.ErrIsDir
	}
	if err != nil {
		c.report("%s: %v", name, err)
		return
	}
	in, err := c.Open(name)
	if err != nil {
		c.report("can't open '%s': %v", name, err)
		return
	}
	defer in.Close()
	if c.toStdout || c.Has("t") {
		c.convert(c.Stdout, in)
		return
	}
	newName := c.convertedName(name)
	if newName == "" {
		c.report("%s: unknown suffix - ignored", name)
		return
	}
	if c.Has("f") {
		_ = c.Unlink(newName) // if the name stays taken, the next call says so
	}
	out, err := c.OpenFile(newName, memfs.WriteOnly|memfs.Create|memfs.Exclusive, permissions(info.Mode))
	if err != nil {
		c.report("can't open '%s': %v", newName, err)
		return
	}
	defer out.Close()
	obsolete := name
	if !c.convert(out, in) {
		obsolete = newName
	} else if c.Has("k") {
		return
	}
	if err := c.Unlink(obsolete); err != nil {
		c.report("can't remove file '%s': %v", obsolete, err)
	}
}

// convertedName returns the name of the new file, or "" if there is none.
func (c compressor) convertedName(name string) string {
	if !c.decompresses {
		return name + ".gz"
	}
	if stem, found := strings.CutSuffix(name, ".tgz"); found {
		return stem + ".tar"
	}
	if stem, found := strings.CutSuffix(name, ".gz"); found {
		return stem
	}
	return ""
}

// convert compresses or decompresses a stream, and reports whether it has succeeded.
func (c compressor) convert(out io.Writer, in io.Reader) bool {
	if c.Has("t") {
		out = io.Discard
	}
	var err error
	if c.decompresses {
		err = copyStream(out, c.decompress(in))
	} else {
		err = c.compress(out, func(to io.Writer) error { return copyStream(to, in) })
	}
	if errors.Is(err, errInvalidMagic) && c.Name() == "zcat" {
		err = errors.New("no gzip/bzip2/xz magic")
	}
	if err != nil {
		c.report("%v", err)
	}
	return err == nil
}

// compress compresses what a function writes.
func (c *command) compress(out io.Writer, write func(io.Writer) error) error {
	c.Work(streamCost)
	c.Hold(compressorSize)
	defer c.Hold(-compressorSize)
	buffered := bufio.NewWriter(out)
	writer, err := gzip.NewWriterLevel(buffered, gzip.BestSpeed)
	if err != nil {
		return err
	}
	if err := write(paidWriter{writer, c.Process}); err != nil {
		return err
	}
	if err := writer.Close(); err != nil {
		return writeError{err}
	}
	if err := buffered.Flush(); err != nil {
		return writeError{err}
	}
	return nil
}

// A paidWriter pays for compressing what it writes.
type paidWriter struct {
	io.Writer
	process *kernel.Process
}

func (w paidWriter) Write(data []byte) (int, error) {
	w.process.Work(time.Duration(len(data)) * compressCost)
	return w.Writer.Write(data)
}

// A paidReader pays for decompressing what it reads.
type paidReader struct {
	io.Reader
	process *kernel.Process
}

func (r paidReader) Read(buffer []byte) (int, error) {
	n, err := r.Reader.Read(buffer)
	r.process.Work(time.Duration(n) * decompressCost)
	return n, err
}

// decompress returns a reader of the decompressed data. It pays for both its input and its output, because either can
// be much larger than the other.
func (c *command) decompress(in io.Reader) io.Reader {
	c.Work(streamCost)
	return paidReader{&decompressor{in: bufio.NewReader(paidReader{in, c.Process})}, c.Process}
}

// A decompressor is a gzip.Reader with busybox's errors. Like busybox, it ignores other data after the compressed data.
type decompressor struct {
	in       *bufio.Reader
	reader   gzip.Reader
	hasBegun bool
	inMember bool // compressed files can be concatenated, and each is then called a member
}

func (d *decompressor) Read(buffer []byte) (int, error) {
	if !d.inMember {
		if err := d.beginMember(); err != nil {
			return 0, err
		}
	}
	n, err := d.reader.Read(buffer)
	switch {
	case errors.Is(err, io.EOF):
		d.inMember = false
	case errors.Is(err, gzip.ErrChecksum):
		return n, errors.New("crc error")
	case err != nil:
		return n, errCorrupted
	}
	return n, nil
}

func (d *decompressor) beginMember() error {
	if !startsWith(d.in, gzipMagic) {
		if d.hasBegun {
			return io.EOF
		}
		return errInvalidMagic
	}
	if d.reader.Reset(d.in) != nil {
		return errCorrupted
	}
	d.reader.Multistream(false)
	d.hasBegun, d.inMember = true, true
	return nil
}

func startsWith(in *bufio.Reader, prefix string) bool {
	start, _ := in.Peek(len(prefix))
	return string(start) == prefix
}
