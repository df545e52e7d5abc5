package files

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

// A mountEntry is a line of /proc/mounts, in which the kernel lists the mounts of a container.
type mountEntry struct{ device, path, fileSystem, options string }

func (c *command) readMounts() []mountEntry {
	content, err := c.ReadFile("/proc/mounts")
	if err != nil {
		c.fatal("/proc/mounts: %v", err)
	}
	var entries []mountEntry
	for line := range strings.Lines(string(content)) {
		if fields := strings.Fields(line); len(fields) >= 4 {
			entries = append(entries, mountEntry{fields[0], strings.ReplaceAll(fields[1], `\040`, " "), fields[2], fields[3]})
		}
	}
	return entries
}

func mount(p *kernel.Process) int {
	if len(p.Args) > 1 {
		return p.NotSimulated("mount with arguments")
	}
	for _, entry := range parse(p, "").readMounts() {
		p.Printf("%s on %s type %s (%s)\n", entry.device, entry.path, entry.fileSystem, entry.options)
	}
	return 0
}

func mountpoint(p *kernel.Process) int {
	c := parse(p, "q")
	if len(c.Operands) != 1 {
		return c.FailUsage("[-q] DIR")
	}
	name := c.Operands[0]
	dir, err := c.RealPath(name + "/.")
	isMountPoint := slices.ContainsFunc(c.Mounts(), func(mount memfs.MountInfo) bool { return mount.Path == dir })
	switch {
	case c.Has("q"):
	case err != nil:
		c.report("%s: %v", name, err)
	case isMountPoint:
		c.Printf("%s is a mountpoint\n", name)
	default:
		c.Printf("%s is not a mountpoint\n", name)
	}
	if isMountPoint {
		return 0
	}
	return 1
}

func df(p *kernel.Process) int {
	c := parse(p, "h k m P T a")
	entries := c.readMounts()
	c.printFreeSpaceTitle()
	if len(c.Operands) == 0 {
		for _, entry := range entries {
			if mount, err := c.MountOf(entry.path); err == nil && (mount.Capacity > 0 || c.Has("a")) {
				c.printFreeSpace(entry, mount)
			}
		}
	}
	for _, name := range c.Operands {
		c.pay(name)
		mount, err := c.MountOf(name)
		i := slices.IndexFunc(entries, func(entry mountEntry) bool { return entry.path == mount.Path })
		if err != nil || i < 0 {
			c.report("%s: can't find mount point", name)
			continue
		}
		c.printFreeSpace(entries[i], mount)
	}
	return c.status()
}

func (c *command) printFreeSpaceTitle() {
	size, posixSize := "1K-blocks", "1024-blocks"
	switch c.lastOf("h", "k", "m") {
	case "h":
		size, posixSize = "     Size", "     Size"
	case "m":
		size, posixSize = "1M-blocks", "1048576-blocks"
	}
	percentage := "Use%"
	if c.Has("P") {
		size, percentage = posixSize, "Capacity"
	}
	c.Printf("%s %-14s Used Available %s Mounted on\n", c.firstColumns("Filesystem", "Type"), size, percentage)
}

func (c *command) printFreeSpace(entry mountEntry, mount memfs.MountInfo) {
	var percentage int64
	if mount.Capacity > 0 {
		percentage = (mount.Used*100 + mount.Capacity/2) / mount.Capacity
	}
	c.Printf("%s %9s %9s %9s %3d%% %s\n", c.firstColumns(entry.device, entry.fileSystem), c.formatSpace(mount.Capacity),
		c.formatSpace(mount.Used), c.formatSpace(max(mount.Capacity-mount.Used, 0)), percentage, entry.path)
}

func (c *command) firstColumns(device, fileSystem string) string {
	if c.Has("T") {
		return fmt.Sprintf("%-20s %-10s", device, fileSystem)
	}
	return fmt.Sprintf("%-20s", device)
}

func (c *command) formatSpace(size int64) string {
	unit := int64(1 << 10)
	switch c.lastOf("h", "k", "m") {
	case "h":
		return humanSize(size, true)
	case "m":
		unit = 1 << 20
	}
	return strconv.FormatInt((size+unit/2)/unit, 10)
}

// syncProgram has nothing to do but to check its operands, because a write is stored before it returns.
func syncProgram(p *kernel.Process) int {
	c := parse(p, "d f")
	for _, name := range c.Operands {
		c.pay(name)
		if err := c.Access(name, memfs.MayRead); err != nil {
			c.report("can't open '%s': %v", name, err)
		}
	}
	return c.status()
}
