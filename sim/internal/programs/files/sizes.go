package files

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/orrery-k8s/orrery/sim/memfs"
)

const (
	blockSize  = 4096 // a file takes up whole blocks
	sectorSize = 512  // the unit in which stat and find count
)

// allocated returns the bytes that a file takes up. The target of a symbolic link fits into its inode.
func allocated(info memfs.Info) int64 {
	if isSymlink(info.Mode) {
		return 0
	}
	return divideRoundingUp(info.Size, blockSize) * blockSize
}

func divideRoundingUp(size, unit int64) int64 { return (size + unit - 1) / unit }

// humanSize returns a text such as "1.5K", or with no decimals "2K".
func humanSize(size int64, withDecimal bool) string {
	if size < 1024 {
		return strconv.FormatInt(size, 10)
	}
	units := "KMGTPE"
	for size >= 1024*1024 {
		size /= 1024
		units = units[1:]
	}
	tenths := (size*10 + 512) / 1024
	if withDecimal {
		return fmt.Sprintf("%d.%d%c", tenths/10, tenths%10, units[0])
	}
	return fmt.Sprintf("%d%c", (tenths+5)/10, units[0])
}

// mustParseSize parses a size such as "512" or "10M", or ends the process.
func (c *command) mustParseSize(text string) int64 {
	suffix := strings.TrimLeft(text, "0123456789")
	unit, isKnown := map[string]int64{
		"": 1, "c": 1, "w": 2, "b": sectorSize,
		"k": 1 << 10, "K": 1 << 10, "M": 1 << 20, "G": 1 << 30,
		"kB": 1e3, "KB": 1e3, "MB": 1e6, "GB": 1e9,
	}[suffix]
	if strings.HasSuffix(suffix, "iB") || strings.ContainsAny(text, "+-T") {
		c.decline("%s with the size %s", c.Name(), text)
	}
	number, err := strconv.ParseInt(strings.TrimSuffix(text, suffix), 10, 64)
	if err != nil || !isKnown || number > math.MaxInt64/2/unit {
		c.fatal("invalid number '%s'", text)
	}
	return number * unit
}
