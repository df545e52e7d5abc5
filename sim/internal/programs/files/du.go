package files

import (
	"math"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

// A diskUsage is one run of du.
type diskUsage struct {
	*command
	maxDepth int64           // of the files that it prints
	counted  map[fileID]bool // so that a file with several names counts once
}

func du(p *kernel.Process) int {
	u := diskUsage{command: parse(p, "a s c d= h k m b L x"), maxDepth: math.MaxInt64, counted: map[fileID]bool{}}
	switch u.lastOf("s", "d") {
	case "s":
		u.maxDepth = 0
	case "d":
		u.maxDepth = u.mustParseNumber(u.Value("d", ""))
	}
	var total int64
	for _, name := range u.operandsOr(".") {
		total += u.measure(name, memfs.Info{}, 0)
	}
	if u.Has("c") {
		u.print(total, "total")
	}
	return u.status()
}

// measure returns the bytes that a file and the files in it take up.
func (u diskUsage) measure(name string, parent memfs.Info, depth int64) int64 {
	info, err := u.visit(name, u.Has("L"))
	if err != nil {
		u.report("%s: %v", name, err)
		return 0
	}
	if u.counted[idOf(info)] || (u.Has("x") && depth > 0 && info.Device != parent.Device) {
		return 0
	}
	if info.Links > 1 {
		u.Hold(entrySize)
		u.counted[idOf(info)] = true
	}
	size := allocated(info)
	if u.Has("b") {
		size = info.Size
	}
	if info.IsDir() {
		if err := u.forEachChild(name, func(child string) { size += u.measure(child, info, depth+1) }); err != nil {
			u.report("can't open '%s': %v", name, err)
		}
	}
	if depth == 0 || (depth <= u.maxDepth && (info.IsDir() || u.Has("a"))) {
		u.print(size, name)
	}
	return size
}

func (u diskUsage) print(size int64, name string) {
	switch u.lastOf("h", "k", "m", "b") {
	case "h":
		u.Printf("%s\t%s\n", humanSize(size, true), name)
	case "m":
		u.Printf("%d\t%s\n", divideRoundingUp(size, 1<<20), name)
	case "b":
		u.Printf("%d\t%s\n", size, name)
	default:
		u.Printf("%d\t%s\n", divideRoundingUp(size, 1<<10), name)
	}
}
