package awk

import (
	"slices"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

// A stream is a file or a command that a redirection has opened. It stays open until close is called with its name.
type stream struct {
	name    string
	writer  *kernel.File // either this or reader is set
	reader  *recordReader
	command *kernel.Process
}

func (a *interpreter) findStream(streamName string, isOutput bool) *stream {
	for _, s := range a.streams {
		if s.name == streamName && (s.writer != nil) == isOutput {
			return s
		}
	}
	return nil
}

func (a *interpreter) addStream(s *stream) *stream {
	a.stored += len(s.name)
	a.streams = append(a.streams, s)
	return s
}

func shellCommand(script string) kernel.Command {
	return kernel.Command{Args: []string{"/bin/sh", "-c", script}}
}

// startCommand starts a shell, and returns a pipe to its standard input, or else from its standard output.
func (a *interpreter) startCommand(script string, isOutput bool) (*kernel.Process, *kernel.File) {
	a.Flush()
	reader, writer, err := a.Pipe()
	if err != nil {
		a.fail(err.Error())
	}
	command, ours, theirs := shellCommand(script), reader, writer
	if isOutput {
		command.Stdin, ours, theirs = reader, writer, reader
	} else {
		command.Stdout = writer
	}
	child, err := a.Start(command)
	if err != nil {
		a.Exit(a.FailToExecute(command.Args[0], err))
	}
	_ = theirs.Close()
	return child, ours
}

// waitFor returns the exit code of a command. Awk stops if the command has met something that is not simulated, because it
// would go on with a result that was never computed.
func (a *interpreter) waitFor(child *kernel.Process) int {
	code := a.Wait(child)
	if a.MetNotSimulated() {
		a.Exit(kernel.ExitNotSimulated)
	}
	return code
}

func (a *interpreter) system(script string) int {
	a.Flush()
	command := shellCommand(script)
	child, err := a.Start(command)
	if err != nil {
		return a.FailToExecute(command.Args[0], err)
	}
	return a.waitFor(child)
}

// writeStream writes the output of a print statement that has a redirection.
func (a *interpreter) writeStream(redirection, streamName, output string) {
	s := a.findStream(streamName, true)
	if s == nil {
		s = a.addStream(a.openOutput(redirection, streamName))
	}
	a.Flush()
	if _, err := s.writer.Write([]byte(output)); err != nil {
		a.Fatal(1, "write error: %v", err)
	}
}

func (a *interpreter) openOutput(redirection, streamName string) *stream {
	s := &stream{name: streamName}
	if redirection == "|" {
		s.command, s.writer = a.startCommand(streamName, true)
		return s
	}
	mode := memfs.Truncate
	if redirection == ">>" {
		mode = memfs.Append
	}
	var err error
	if s.writer, err = a.OpenFile(streamName, memfs.WriteOnly|memfs.Create|mode, 0o666); err != nil {
		a.Fatal(1, "can't open '%s': %v", streamName, err)
	}
	return s
}

// getline reads a record. Its value is 1, or 0 at the end of the input, or -1 if the input cannot be read.
func (a *interpreter) getline(e getline) value {
	var record string
	var ok bool
	if e.redirection == "" {
		record, ok = a.nextRecord()
	} else {
		s := a.inputStream(e.redirection, a.evaluateText(e.source))
		if s == nil {
			return number(-1)
		}
		record, ok = a.readRecord(s.reader)
		if s.reader.Err != nil {
			return number(-1)
		}
		if !ok && s.command != nil && s.command.MetNotSimulated() {
			a.waitFor(s.command)
		}
	}
	switch {
	case !ok:
		return number(0)
	case e.target == nil:
		a.setRecord(record)
	default:
		a.assign(a.locate(e.target), input(record))
	}
	return number(1)
}

// inputStream returns the stream that getline reads, or nil if it cannot be opened.
func (a *interpreter) inputStream(redirection, streamName string) *stream {
	if s := a.findStream(streamName, false); s != nil {
		return s
	}
	if redirection == "|" {
		command, pipe := a.startCommand(streamName, false)
		return a.addStream(&stream{name: streamName, command: command, reader: &recordReader{Input: a.NewInput(streamName, pipe)}})
	}
	in, err := a.OpenInput(streamName)
	if err != nil {
		return nil
	}
	return a.addStream(&stream{name: streamName, reader: &recordReader{Input: in}})
}

// closeStream closes a stream. For a command it returns the wait status, which is 256 times the exit code.
func (a *interpreter) closeStream(streamName string) int {
	i := slices.IndexFunc(a.streams, func(s *stream) bool { return s.name == streamName })
	if i < 0 {
		return 0
	}
	s := a.streams[i]
	a.streams = slices.Delete(a.streams, i, i+1)
	a.stored -= len(s.name)
	a.Flush()
	if s.writer != nil {
		_ = s.writer.Close()
	} else {
		a.closeReader(s.reader)
	}
	if s.command == nil {
		return 0
	}
	return a.waitFor(s.command) << 8
}
