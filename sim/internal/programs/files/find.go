package files

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

// A finder is one run of find. It walks trees, and evaluates an expression for each file (see findexpression.go).
type finder struct {
	*command
	args []string // the part of the expression that is still to be parsed

	followOperands, followAll bool
	minDepth, maxDepth        int64
	childrenFirst             bool
	staysOnDevice             bool
	hasAction                 bool // if not, find prints each file that matches
	batches                   []*batch
}

// A found is a file that find has come to.
type found struct {
	memfs.Info
	path     string
	isPruned bool // whether to skip the files in it
}

// A predicate is a test such as -name, an action such as -print, or a combination of them.
type predicate func(file *found) bool

func find(p *kernel.Process) int {
	f := &finder{command: &command{Process: p}, args: p.Args[1:], maxDepth: math.MaxInt64}
	for len(f.args) > 0 && slices.Contains([]string{"-H", "-L", "-P"}, f.args[0]) {
		flag := f.next("find")
		f.followOperands, f.followAll = flag != "-P", flag == "-L"
	}
	for len(f.args) > 0 && !strings.HasPrefix(f.args[0], "-") && f.args[0] != "!" && f.args[0] != "(" {
		f.Operands = append(f.Operands, f.next("find"))
	}
	expression := f.parseOr(0)
	if len(f.args) > 0 {
		return f.Fail(1, "unrecognized: %s", f.args[0])
	}
	if !f.hasAction {
		expression = allOf([]predicate{expression, f.printWith("\n")})
	}
	for _, name := range f.operandsOr(".") {
		f.walk(name, nil, 0, expression)
	}
	return f.finish()
}

func (f *finder) walk(name string, parent *found, depth int64, expression predicate) {
	info, err := f.visit(name, false)
	if err != nil {
		f.report("%s: %v", name, err)
		return
	}
	if isSymlink(info.Mode) && (f.followAll || (f.followOperands && depth == 0)) {
		if info, err = f.followLink(name, info); err != nil {
			f.report("%s: %v", name, err)
			return
		}
	}
	file := &found{Info: info, path: name}
	if !f.childrenFirst && depth >= f.minDepth {
		expression(file)
	}
	leavesDevice := f.staysOnDevice && parent != nil && parent.Device != info.Device
	if info.IsDir() && !file.isPruned && depth < f.maxDepth && !leavesDevice {
		if err := f.forEachChild(name, func(child string) { f.walk(child, file, depth+1, expression) }); err != nil {
			f.report("%s: %v", name, err)
		}
	}
	if f.childrenFirst && depth >= f.minDepth {
		expression(file)
	}
}

// followLink describes the file that a symbolic link leads to, or the link itself if that file does not exist.
func (f *finder) followLink(name string, link memfs.Info) (memfs.Info, error) {
	info, err := f.visit(name, true)
	if errors.Is(err, memfs.ErrNotExist) {
		return link, nil
	}
	return info, err
}

// finish runs the commands that still wait for more files, and returns the exit code.
func (f *finder) finish() int {
	for _, batch := range f.batches {
		f.runBatch(batch)
	}
	return f.status()
}

// parseAction returns the action with a name, or nil.
func (f *finder) parseAction(name string) predicate {
	switch name {
	case "-print":
		return f.printWith("\n")
	case "-print0":
		return f.printWith("\x00")
	case "-delete":
		f.childrenFirst = true
		return f.delete
	case "-exec":
		return f.parseExec()
	}
	return nil
}

func (f *finder) printWith(terminator string) predicate {
	return func(file *found) bool {
		f.Print(file.path + terminator)
		return true
	}
}

func (f *finder) delete(file *found) bool {
	if file.path == "." {
		return true
	}
	remove := f.Unlink
	if file.IsDir() {
		remove = f.Rmdir
	}
	err := remove(file.path)
	if err != nil {
		f.report("%s: %v", file.path, err)
	}
	return err == nil
}

// A batch collects the files for "-exec ... {} +", which runs one command for many of them.
type batch struct {
	command []string
	paths   []string
	size    int64
}

const maxBatchSize = 256 << 10

func (f *finder) parseExec() predicate {
	end := slices.IndexFunc(f.args, func(arg string) bool { return arg == ";" || arg == "+" })
	if end <= 0 {
		f.fatal("-exec requires an argument")
	}
	command, terminator := f.args[:end], f.args[end]
	f.args = f.args[end+1:]
	if terminator == ";" {
		return func(file *found) bool { return f.execute(command, []string{file.path}) }
	}
	if strings.Count(strings.Join(command, " "), "{}") != 1 {
		f.fatal("only one '{}' allowed for -exec +")
	}
	batch := &batch{command: command}
	f.batches = append(f.batches, batch)
	return func(file *found) bool {
		size := int64(entrySize + len(file.path))
		f.Hold(size)
		batch.size += size
		batch.paths = append(batch.paths, file.path)
		if batch.size > maxBatchSize {
			f.runBatch(batch)
		}
		return true
	}
}

func (f *finder) runBatch(batch *batch) {
	if len(batch.paths) > 0 && !f.execute(batch.command, batch.paths) {
		f.failures++
	}
	f.Hold(-batch.size)
	batch.paths, batch.size = nil, 0
}

// execute runs a command with paths in place of "{}", and reports whether it has succeeded.
func (f *finder) execute(command, paths []string) bool {
	var args []string
	var held int64
	defer func() { f.Hold(-held) }()
	for _, arg := range command {
		f.pay(arg)
		count := strings.Count(arg, "{}")
		if count == 0 {
			args = append(args, arg)
			continue
		}
		for _, path := range paths {
			size := int64(len(arg) + count*len(path))
			f.Hold(size)
			held += size
			args = append(args, strings.ReplaceAll(arg, "{}", path))
		}
	}
	child, err := f.Start(kernel.Command{Args: args})
	if err != nil {
		f.Fail(1, "%s: %v", args[0], err)
		return false
	}
	code := f.Wait(child)
	if f.MetNotSimulated() { // the rest of the expression would use a result that was never computed
		f.Exit(kernel.ExitNotSimulated)
	}
	return code == 0
}
