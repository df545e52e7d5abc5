package files

import (
	"fmt"
	"strconv"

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
