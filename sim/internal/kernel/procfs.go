package kernel

import (
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/memfs"
)

// This file has the directories of the processes, /proc/PID. The other files of /proc are in kernelfiles.go.

// descriptorType marks the entries in /proc/PID/fd. No other file in package memfs has this type.
const descriptorType = fs.ModeNamedPipe

// processFiles are the files in the directory of each process.
var processFiles = []string{"cgroup", "cmdline", "comm", "environ", "mounts", "oom_score_adj", "status"}

// procEntries lists /proc.
func (c *Container) procEntries() []memfs.Entry {
	entries := c.kernelFileEntries("/proc/")
	entries = append(entries, memfs.Entry{Path: "mounts", Mode: fs.ModeSymlink, Content: "self/mounts"})
	entries = appendProcessEntries(entries, "self", memfs.User{}, 0o555, func(int) bool { return true })
	for _, p := range c.PIDNamespace.list() {
		p.Container.mu.Lock()
		isOpen := func(number int) bool { return p.descriptors[number] != nil }
		entries = appendProcessEntries(entries, strconv.Itoa(p.PID), p.shownUser, 0o500, isOpen)
		p.Container.mu.Unlock()
	}
	c.unpaidWork.Add(int64(len(entries)) * int64(entryCost))
	return entries
}

func appendProcessEntries(entries []memfs.Entry, dir string, user memfs.User, fdPerm fs.FileMode, isOpen func(int) bool) []memfs.Entry {
	add := func(name string, mode fs.FileMode) {
		entries = append(entries, memfs.Entry{Path: dir + "/" + name, Mode: mode, UID: user.UID, GID: user.GID})
	}
	add(".", fs.ModeDir|0o555)
	for _, name := range processFiles {
		add(name, 0o444)
	}
	add("fd", fs.ModeDir|fdPerm)
	for number := range firstPrivateDescriptor {
		if isOpen(number) {
			add("fd/"+strconv.Itoa(number), descriptorType|0o666)
		}
	}
	return entries
}

// readProcessFile returns the content of a file in the directory of a process.
func (p *Process) readProcessFile(owner *Process, name string) (io.Reader, error) {
	if owner == nil {
		return nil, memfs.ErrNotExist
	}
	var content string
	switch name {
	case "cmdline":
		return p.nulTerminated(owner.Info().Args), nil
	case "environ":
		if !p.mayInspect(owner) {
			return nil, memfs.ErrPermission
		}
		owner.Container.mu.Lock()
		env := owner.shownEnv
		owner.Container.mu.Unlock()
		return p.nulTerminated(env), nil
	case "cgroup":
		content = "0::/\n" // a container has a cgroup namespace, in which its own cgroup is the root
	case "comm":
		content = owner.Info().Name + "\n"
	case "mounts":
		content = owner.Container.mountTable()
	case "oom_score_adj":
		content = fmt.Sprintln(owner.Container.OOMScoreAdj)
	case "status":
		content = owner.status()
	}
	return strings.NewReader(content), nil
}

// nulTerminated returns a reader of strings that each end with a zero byte. It does not copy them, as they may be large.
func (p *Process) nulTerminated(list []string) io.Reader {
	p.Work(time.Duration(len(list)) * callCost)
	var readers []io.Reader
	for _, text := range list {
		readers = append(readers, strings.NewReader(text), strings.NewReader("\x00"))
	}
	return io.MultiReader(readers...)
}

// status returns the content of /proc/PID/status. Its last lines show what a securityContext has changed.
func (p *Process) status() string {
	info := p.Info()
	c := p.Container
	c.mu.Lock()
	user := p.shownUser
	c.mu.Unlock()

	state := "S (sleeping)"
	if info.IsBusy {
		state = "R (running)"
	}
	groups := ""
	for _, gid := range slices.Sorted(slices.Values(user.Groups)) {
		groups += fmt.Sprint(gid, " ")
	}
	noNewPrivs, seccomp := 0, 0
	if c.NoNewPrivs {
		noNewPrivs = 1
	}
	if c.Seccomp {
		seccomp = 2 // the mode with a filter
	}

	var text strings.Builder
	fmt.Fprintf(&text, "Name:\t%s\nState:\t%s\nTgid:\t%d\nPid:\t%[3]d\nPPid:\t%d\n", info.Name, state, info.PID, info.ParentPID)
	fmt.Fprintf(&text, "Uid:\t%[1]d\t%[1]d\t%[1]d\t%[1]d\nGid:\t%[2]d\t%[2]d\t%[2]d\t%[2]d\n", user.UID, user.GID)
	fmt.Fprintf(&text, "Groups:\t%s \n", strings.TrimSpace(groups))
	fmt.Fprintf(&text, "VmSize:\t%8d kB\nVmRSS:\t%8[1]d kB\nThreads:\t1\n", info.Memory>>10)
	fmt.Fprintf(&text, "CapInh:\t%016x\nCapPrm:\t%016x\nCapEff:\t%016[2]x\n", 0, user.Capabilities)
	fmt.Fprintf(&text, "CapBnd:\t%016x\nCapAmb:\t%016x\n", c.BoundingSet|user.Capabilities, 0)
	fmt.Fprintf(&text, "NoNewPrivs:\t%d\nSeccomp:\t%d\n", noNewPrivs, seccomp)
	return text.String()
}

// mountTable returns the content of /proc/mounts.
func (c *Container) mountTable() string {
	var text strings.Builder
	for _, mount := range (memfs.View{Tree: c.Files}).Mounts() {
		options := "rw,relatime"
		if mount.ReadOnly {
			options = "ro,relatime"
		}
		source, fsType := "/dev/sda1", "ext4"
		switch {
		case mount.Path == "/":
			source, fsType = "overlay", "overlay"
		case mount.Path == "/proc":
			source, fsType = "proc", "proc"
		case mount.Path == "/sys":
			fmt.Fprintf(&text, "sysfs /sys sysfs %s 0 0\n", options)
			mount.Path, source, fsType = "/sys/fs/cgroup", "cgroup", "cgroup2"
		case mount.InMemory:
			source, fsType = "tmpfs", "tmpfs"
			options += fmt.Sprintf(",size=%dk", mount.Capacity>>10)
		}
		fmt.Fprintf(&text, "%s %s %s %s 0 0\n", source, strings.ReplaceAll(mount.Path, " ", `\040`), fsType, options)
	}
	return text.String()
}
