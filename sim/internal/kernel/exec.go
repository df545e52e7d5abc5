package kernel

import (
	"errors"
	"io"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/orrery-k8s/orrery/sim/memfs"
)

// ErrNotExecutable is the error for a file that is neither a program nor a script with a #! line.
var ErrNotExecutable = errors.New("Exec format error")

// programPrefix begins every program file, as the first four of its bytes begin every real one.
const programPrefix = "\x7fELF simulated program: "

// maxInterpreters limits a chain of scripts in which each is the interpreter of the one before.
const maxInterpreters = 4

// maxSearchPath limits the length of $PATH, because a search cannot be interrupted.
const maxSearchPath = 16 << 10

// ProgramFile returns the content of an image's file that stands for a program. It holds only the program's name. So
// programs are found, listed and copied like real ones.
func ProgramFile(name string) string { return programPrefix + name + "\n" }

// Exec replaces the process's program by another. It keeps its PID, and returns only if that fails. Only the program's
// first thread may call it.
func (p *Process) Exec(command []string) error {
	p.Work(startCost)
	program, args, err := p.load(command)
	if err != nil {
		return err
	}

	// The old program's deferred calls still have to run, and must change nothing that the new one gets. So its state is
	// copied, and restored when they are done.
	c := p.Container
	view, env := p.View, slices.Clone(p.Env)
	c.mu.Lock()
	p.shownName, p.shownArgs, p.shownEnv, p.shownUser = path.Base(command[0]), slices.Clone(args), slices.Clone(env), p.User
	maps.DeleteFunc(p.handlers, func(_ Signal, handler chan<- Signal) bool { return handler != nil })
	descriptors := p.inheritableDescriptors()
	c.mu.Unlock()

	p.afterExec = func() {
		p.Args, p.View, p.Env = args, view, env
		p.Stdin, p.Stdout, p.Stderr = p.File(0), p.File(1), p.File(2)
		p.replaceDescriptors(descriptors)
		c.mu.Lock()
		p.releaseMemory()
		c.mu.Unlock()
		go p.run(program)
	}
	runtime.Goexit()
	return nil
}

// finishExec starts the next program, if the one that has just ended has called Exec.
func (p *Process) finishExec() {
	if start := p.afterExec; start != nil {
		p.afterExec = nil
		start()
	}
}

// FailToExecute reports an error of Start or Exec in busybox's words, and returns the exit code for it.
func (p *Process) FailToExecute(name string, err error) int {
	code := 126
	if errors.Is(err, memfs.ErrNotExist) {
		code = 127
	}
	return p.Fail(code, "can't execute '%s': %v", name, err)
}

// HasBusybox reports whether the image is based on busybox. The others, such as Debian, have GNU's programs.
func (p *Process) HasBusybox() bool {
	_, err := p.View.Lstat("/bin/busybox")
	return err == nil
}

// LookPath returns the file that a command stands for. A name without a slash is looked for in the directories of
// searchPath, which has the form of $PATH.
func (p *Process) LookPath(name, searchPath string) (string, error) {
	if strings.Contains(name, "/") {
		return name, p.checkExecutable(name)
	}
	if len(searchPath) > maxSearchPath {
		return "", memfs.ErrNameTooLong
	}
	result := memfs.ErrNotExist
	for dir := range strings.SplitSeq(searchPath, ":") {
		file := "./" + name
		if dir != "" {
			file = dir + "/" + name
		}
		p.Container.unpaidWork.Add(int64(lookupCost)) // not the process, which never runs if nothing is found
		err := p.checkExecutable(file)
		if err == nil {
			return file, nil
		}
		if errors.Is(err, memfs.ErrPermission) && name != "" {
			result = err
		}
	}
	return "", result
}

func (p *Process) checkExecutable(name string) error {
	info, err := p.View.Stat(name)
	if err != nil {
		return err
	}
	if !info.Mode.IsRegular() {
		return memfs.ErrPermission
	}
	return p.Access(name, memfs.MayExecute)
}

// defaultPath is searched by a process that has no $PATH.
const defaultPath = "/sbin:/usr/sbin:/bin:/usr/bin"

// load finds the program for a command. It also returns the program's arguments, which differ from the command for a
// script: "./run.sh x" becomes "/bin/sh ./run.sh x".
func (p *Process) load(args []string) (Program, []string, error) {
	searchPath, isSet := p.LookupEnv("PATH")
	if !isSet {
		searchPath = defaultPath
	}
	for range maxInterpreters {
		file, err := p.LookPath(args[0], searchPath)
		if errors.Is(err, memfs.ErrNotExist) && p.fallback != nil {
			if program := p.fallback(args[0]); program != nil {
				return program, args, nil
			}
		}
		if err != nil {
			return nil, nil, err
		}
		firstLine, err := p.firstLineOf(file)
		if err != nil {
			return nil, nil, err
		}
		if name, isProgram := strings.CutPrefix(firstLine, programPrefix); isProgram {
			return p.Container.programNamed(name), args, nil
		}
		interpreterLine, isScript := strings.CutPrefix(firstLine, "#!")
		if !isScript || strings.TrimSpace(interpreterLine) == "" {
			return nil, nil, ErrNotExecutable
		}
		args = slices.Concat(interpreterArgs(interpreterLine), []string{file}, args[1:])
	}
	return nil, nil, memfs.ErrLoop
}

// interpreterArgs splits a #! line as Linux does: into the interpreter, and at most one argument. A carriage return is
// not a space, which is why a script that was saved on Windows is "not found".
func interpreterArgs(line string) []string {
	line = strings.Trim(line, " \t")
	interpreter, argument := line, ""
	if i := strings.IndexAny(line, " \t"); i >= 0 {
		interpreter, argument = line[:i], strings.TrimLeft(line[i:], " \t")
	}
	if !path.IsAbs(interpreter) {
		interpreter = "./" + interpreter
	}
	if argument == "" {
		return []string{interpreter}
	}
	return []string{interpreter, argument}
}

// firstLineOf reads the start of an executable file. That needs no permission to read it.
func (p *Process) firstLineOf(name string) (string, error) {
	view := p.View
	view.User = memfs.Root
	file, err := view.OpenFile(name, memfs.ReadOnly, 0)
	if err != nil {
		return "", err
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(file, 256))
	line, _, _ := strings.Cut(string(start), "\n")
	return line, err
}

// programNamed returns the function behind a program file. An image also has files for programs that are not simulated.
func (c *Container) programNamed(name string) Program {
	if program := c.Programs(name); program != nil {
		return program
	}
	return func(p *Process) int { return p.NotSimulated("%s", name) }
}
