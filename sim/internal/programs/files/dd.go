package files

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

// A blockCopier is one run of dd.
type blockCopier struct {
	*command
	inName, outName   string // "" for the standard input and output
	size              int64  // of a block
	count, skip, seek int64  // in blocks
	flags             []string

	in, out       *kernel.File
	fillsBlocks   bool   // whether it reads again after a read that has returned less than a block
	buffer        []byte // a large block passes through it in several parts
	read, written records
}

// records counts blocks.
type records struct{ whole, partial int64 }

func (r *records) add(size, blockSize int64) {
	if size == blockSize {
		r.whole++
	} else if size > 0 {
		r.partial++
	}
}

func dd(p *kernel.Process) int {
	d := &blockCopier{command: &command{Process: p}, size: sectorSize, count: math.MaxInt64, in: p.Stdin, out: p.Stdout}
	for _, arg := range p.Args[1:] {
		d.parseOperand(arg)
	}
	if max(d.skip, d.seek) > math.MaxInt64/d.size {
		d.decline("dd with a position above 8 EiB")
	}
	d.openInput()
	d.openOutput()
	d.skipInput()
	for range d.count {
		if !d.copyBlock() {
			break
		}
	}
	if !d.has("status=none") {
		d.Eprintf("%d+%d records in\n%d+%d records out\n", d.read.whole, d.read.partial, d.written.whole, d.written.partial)
	}
	return d.status()
}

func (d *blockCopier) parseOperand(arg string) {
	name, value, _ := strings.Cut(arg, "=")
	switch name {
	case "if":
		d.inName = value
	case "of":
		d.outName = value
	case "bs":
		if d.size = d.mustParseSize(value); d.size == 0 {
			d.fatal("number %s is not in 1..%d range", value, math.MaxInt64)
		}
	case "count":
		d.count = d.mustParseSize(value)
	case "skip":
		d.skip = d.mustParseSize(value)
	case "seek":
		d.seek = d.mustParseSize(value)
	default:
		// The flags about caches change nothing here, because a write is stored before it returns.
		const known = "conv=notrunc conv=fsync iflag=fullblock iflag=direct oflag=append oflag=direct status=none status=noxfer"
		for flag := range strings.SplitSeq(value, ",") {
			if !slices.Contains(strings.Fields(known), name+"="+flag) {
				d.decline("dd %s", arg)
			}
			d.flags = append(d.flags, name+"="+flag)
		}
	}
}

func (d *blockCopier) has(flag string) bool { return slices.Contains(d.flags, flag) }

func (d *blockCopier) openInput() {
	if d.inName != "" {
		var err error
		if d.in, err = d.Open(d.inName); err != nil {
			d.fatal("can't open '%s': %v", d.inName, err)
		}
	}
	info, err := d.in.Stat()
	d.checkRead(err)
	// Only a pipe or a terminal returns less than was asked for, before its end.
	d.fillsBlocks = d.has("iflag=fullblock") || (info.Mode&fs.ModeNamedPipe == 0 && d.in.Terminal() == nil)

	// The real dd has a whole block in its memory, which is why a large bs is a common way to provoke the OOM killer.
	// Linux counts only the part that is written to.
	const bufferSize = 64 << 10 // as much as a pipe holds
	d.buffer = make([]byte, min(d.size, bufferSize))
	switch {
	case info.Mode.IsRegular():
		d.Allocate(min(d.size, info.Size))
	case d.fillsBlocks && d.count > 0 && d.inName != "/dev/null":
		d.Allocate(d.size)
	}
}

const (
	maxGap      = 64 << 20 // between the end of a file and a write; no volume has room for more
	gapByteCost = 10 * time.Nanosecond
)

func (d *blockCopier) openOutput() {
	keepsContent := d.has("conv=notrunc")
	if d.outName != "" {
		flags := memfs.WriteOnly | memfs.Create
		if d.seek == 0 && !keepsContent {
			flags |= memfs.Truncate
		}
		if d.has("oflag=append") {
			flags |= memfs.Append
		}
		var err error
		if d.out, err = d.OpenFile(d.outName, flags, 0o666); err != nil {
			d.fatal("can't open '%s': %v", d.outName, err)
		}
	}
	info, err := d.out.Stat()
	if err == nil && d.seek > 0 && info.Mode&fs.ModeDevice == 0 {
		_, err = d.out.Seek(d.seek*d.size, io.SeekCurrent)
		if err == nil && d.outName != "" && !keepsContent {
			err = d.out.Truncate(d.seek * d.size)
		} else if gap := min(d.seek*d.size-info.Size, maxGap); err == nil && gap > 0 {
			d.Work(time.Duration(gap) * gapByteCost) // the first write fills it with zeros
		}
	}
	if err != nil {
		d.fatal("%s: %v", cmp.Or(d.outName, "standard output"), err)
	}
}

func (d *blockCopier) skipInput() {
	if _, err := d.in.Seek(d.skip*d.size, io.SeekCurrent); err == nil {
		return
	}
	for range d.skip {
		if size, _ := d.transferBlock(io.Discard); size == 0 {
			return
		}
	}
}

// copyBlock copies one block, and reports whether another may follow.
func (d *blockCopier) copyBlock() bool {
	size, err := d.transferBlock(d.out)
	if err != nil {
		d.read.add(d.sizeOfFailedBlock(size), d.size)
		d.report("error writing '%s': %v", cmp.Or(d.outName, "standard output"), err)
		return false
	}
	d.read.add(size, d.size)
	d.written.add(size, d.size)
	return size > 0
}

// sizeOfFailedBlock reads the rest of a block that could not be written. The real dd has read all of it by then.
func (d *blockCopier) sizeOfFailedBlock(size int64) int64 {
	if !d.fillsBlocks {
		return size
	}
	rest, _ := io.CopyN(io.Discard, d.in, d.size-size)
	return size + rest
}

// transferBlock returns how much it has read, and the error of writing it.
func (d *blockCopier) transferBlock(to io.Writer) (size int64, err error) {
	for size < d.size {
		n, err := d.in.Read(d.buffer[:min(int64(len(d.buffer)), d.size-size)])
		d.checkRead(err)
		if n == 0 {
			break
		}
		size += int64(n)
		if _, err := to.Write(d.buffer[:n]); err != nil || !d.fillsBlocks {
			return size, err
		}
	}
	return size, nil
}

func (d *blockCopier) checkRead(err error) {
	if err != nil && !errors.Is(err, io.EOF) {
		d.fatal("%s: %v", cmp.Or(d.inName, "standard input"), err)
	}
}
