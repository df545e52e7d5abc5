package files

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

// describeMount returns the device and the type of file system that a real container would have for a mount.
func describeMount(mount memfs.MountInfo) (device, fileSystem string) {
	switch {
	case mount.Path == "/":
		return "overlay", "overlay"
	case mount.Path == "/proc":
		return "proc", "proc"
	case mount.InMemory:
		return "tmpfs", "tmpfs"
	}
	return "/dev/sda1", "ext4"
}

func mount(p *kernel.Process) int {
	if len(p.Args) > 1 {
		return p.NotSimulated("mount with arguments")
	}
	for _, mount := range p.Mounts() {
		device, fileSystem := describeMount(mount)
		access := "rw"
		if mount.ReadOnly {
			access = "ro"
		}
		p.Printf("%s on %s type %s (%s,relatime)\n", device, mount.Path, fileSystem, access)
	}
	return 0
}

func mountpoint(p *kernel.Process) int {
	c := parse(p, "q")
	if len(c.Operands) != 1 {
		return c.usage("[-q] DIR")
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
	c.printFreeSpaceTitle()
	for _, mount := range c.Mounts() {
		if len(c.Operands) == 0 && (mount.Capacity > 0 || c.Has("a")) {
			c.printFreeSpace(mount)
		}
	}
	for _, name := range c.Operands {
		c.pay(name)
		if mount, err := c.MountOf(name); err != nil {
			c.report("%s: can't find mount point", name)
		} else {
			c.printFreeSpace(mount)
		}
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

func (c *command) printFreeSpace(mount memfs.MountInfo) {
	var percentage int64
	if mount.Capacity > 0 {
		percentage = (mount.Used*100 + mount.Capacity/2) / mount.Capacity
	}
	c.Printf("%s %9s %9s %9s %3d%% %s\n", c.firstColumns(describeMount(mount)), c.formatSpace(mount.Capacity),
		c.formatSpace(mount.Used), c.formatSpace(max(mount.Capacity-mount.Used, 0)), percentage, mount.Path)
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
