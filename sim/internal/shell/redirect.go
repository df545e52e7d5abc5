package shell

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/resolver"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

// highestDescriptor is the highest number that a script can redirect.
const highestDescriptor = 9

// savedDescriptors has a copy of each descriptor that a command has redirected, or nil if it was not open.
type savedDescriptors map[int]*kernel.File

// redirect applies redirections from left to right. If one fails, it says why and returns false.
func (s *shell) redirect(redirections []*syntax.Redirect) (savedDescriptors, bool) {
	saved := savedDescriptors{}
	for _, redirection := range redirections {
		if s.jump != noJump || !s.applyRedirection(redirection, saved) {
			return saved, false
		}
	}
	return saved, true
}

// restore undoes redirections.
func (s *shell) restore(saved savedDescriptors) {
	for number, file := range saved {
		if file == nil {
			_ = s.p.File(number).Close()
		} else {
			moveTo(file, number)
		}
	}
}

// discard makes redirections permanent.
func (saved savedDescriptors) discard() {
	for _, file := range saved {
		closeFile(file)
	}
}

// moveTo gives an open file another number.
func moveTo(file *kernel.File, number int) {
	_ = file.DupTo(number)
	_ = file.Close()
}

func closeFile(file *kernel.File) {
	if file != nil {
		_ = file.Close()
	}
}

func (s *shell) applyRedirection(redirection *syntax.Redirect, saved savedDescriptors) bool {
	numbers := s.redirectedNumbers(redirection)
	file, ok := s.openRedirection(redirection)
	defer closeFile(file)
	if !ok {
		return false
	}
	for _, number := range numbers {
		if _, isSaved := saved[number]; !isSaved {
			old, err := s.p.File(number).Dup()
			if errors.Is(err, kernel.ErrTooManyFiles) {
				s.abort(2, "%d: %v", number, err)
				return false
			}
			saved[number] = old
		}
		if file == nil {
			_ = s.p.File(number).Close()
		} else {
			_ = file.DupTo(number)
		}
	}
	return true
}

// redirectedNumbers returns the descriptors that a redirection changes.
func (s *shell) redirectedNumbers(redirection *syntax.Redirect) []int {
	if redirection.N != nil {
		number, err := strconv.Atoi(redirection.N.Value)
		if err != nil || number > highestDescriptor {
			s.notSimulated("the file descriptor %s", redirection.N.Value)
		}
		return []int{number}
	}
	operator, target := redirection.Op.String(), redirection.Word.Lit()
	switch {
	case operator[0] == '<':
		return []int{0}
	case operator[0] == '&', operator == ">&" && strings.Trim(target, "0123456789-") != "":
		return []int{1, 2}
	}
	return []int{1}
}

// openRedirection returns a new descriptor for the right side of a redirection, or nil for ">&-".
func (s *shell) openRedirection(redirection *syntax.Redirect) (*kernel.File, bool) {
	if redirection.Op == syntax.Hdoc || redirection.Op == syntax.DashHdoc {
		return s.openText(s.hereDocument(redirection))
	}
	target, ok := s.expandTarget(redirection)
	if !ok || s.jump != noJump {
		return nil, false
	}
	flags := memfs.WriteOnly | memfs.Create | memfs.Truncate
	switch redirection.Op {
	case syntax.WordHdoc:
		return s.openText(target + "\n")
	case syntax.DplIn, syntax.DplOut:
		if target == "-" {
			return nil, true
		}
		if number, err := strconv.Atoi(target); err == nil {
			return s.duplicate(number)
		}
		if redirection.Op == syntax.DplIn || s.dialect == dash || (redirection.N != nil && redirection.N.Value != "1") {
			s.abort(2, "%s", byDialect(s, "redir error", "Syntax error: Bad fd number", target+": ambiguous redirect"))
			return nil, false
		}
	case syntax.RdrIn:
		flags = memfs.ReadOnly
	case syntax.RdrInOut:
		flags = memfs.ReadWrite | memfs.Create
	case syntax.AppOut, syntax.AppAll:
		flags = memfs.WriteOnly | memfs.Create | memfs.Append
	case syntax.RdrOut:
		if info, err := s.p.Stat(target); s.options[optionNoClobber] && err == nil && info.Mode.IsRegular() {
			flags |= memfs.Exclusive
		}
	}
	return s.openFile(target, flags)
}

// expandTarget expands the word after an operator. Only bash splits it, and then insists on one field.
func (s *shell) expandTarget(redirection *syntax.Redirect) (string, bool) {
	if s.dialect != bash || redirection.Op == syntax.WordHdoc {
		return s.expandString(redirection.Word), true
	}
	fields := s.expandFields(redirection.Word)
	if len(fields) == 1 {
		return fields[0], true
	}
	if s.jump == noJump {
		s.complain(1, "%s: ambiguous redirect", s.source.textOf(redirection.Word))
	}
	return "", false
}

func (s *shell) duplicate(number int) (*kernel.File, bool) {
	file, err := (*kernel.File)(nil), memfs.ErrBadFile
	if number <= highestDescriptor {
		file, err = s.p.File(number).Dup()
	}
	if err != nil {
		s.complain(1, "%d: %v", number, err)
	}
	return file, err == nil
}

func (s *shell) openFile(name string, flags int) (*kernel.File, bool) {
	if s.dialect == bash && (strings.HasPrefix(name, "/dev/tcp/") || strings.HasPrefix(name, "/dev/udp/")) {
		return s.openSocket(name)
	}
	file, err := s.p.OpenFile(name, flags, 0o666)
	if err == nil {
		return file, true
	}
	verb, reason := "open", err.Error()
	if flags != memfs.ReadOnly {
		verb = "create"
	}
	if errors.Is(err, memfs.ErrNotExist) {
		reason = byDialect(s, "no such file", "No such file", reason)
		if flags != memfs.ReadOnly {
			reason = byDialect(s, "nonexistent directory", "Directory nonexistent", reason)
		}
	}
	if flags&memfs.Exclusive != 0 && s.dialect == bash {
		reason = "cannot overwrite existing file"
	}
	s.complain(1, "%s%s: %s", byDialect(s, "can't "+verb+" ", "cannot "+verb+" ", ""), name, reason)
	return nil, false
}

// openText returns a descriptor from which a text can be read. If that does not fit into a pipe, a subshell writes it.
func (s *shell) openText(text string) (*kernel.File, bool) {
	if len(text) > maxTextInPipe {
		reader, writer := s.pipe()
		if reader != nil {
			s.fork(kernel.Command{Stdout: writer}, func(child *shell) {
				child.hold(len(text))
				child.p.Print(text)
			})
			_ = writer.Close()
		}
		return reader, s.jump == noJump
	}
	file, err := s.p.InputOf(text)
	if err != nil {
		s.complain(1, "%v", err)
	}
	return file, err == nil && s.jump == noJump
}

// hereDocument returns the text of <<WORD. It is expanded unless the word has quotes. <<-WORD removes leading tabs.
func (s *shell) hereDocument(redirection *syntax.Redirect) string {
	if redirection.Hdoc == nil {
		return ""
	}
	parts := slices.Clone(redirection.Hdoc.Parts)
	for i, part := range parts {
		text, isLiteral := part.(*syntax.Lit)
		if !isLiteral || redirection.Op != syntax.DashHdoc {
			continue
		}
		lines := strings.Split(text.Value, "\n")
		for j := range lines {
			if j > 0 || i == 0 {
				lines[j] = strings.TrimLeft(lines[j], "\t")
			}
		}
		parts[i] = &syntax.Lit{Value: strings.Join(lines, "\n")}
	}
	if delimiter := redirection.Word.Lit(); delimiter == "" || strings.Contains(delimiter, `\`) {
		return wordOf(parts...).Lit()
	}
	return s.expandDocument(wordOf(parts...))
}

// openSocket opens /dev/tcp/HOST/PORT. That is no file, but bash's way to make a connection.
func (s *shell) openSocket(name string) (*kernel.File, bool) {
	protocol, address, _ := strings.Cut(strings.TrimPrefix(name, "/dev/"), "/")
	host, port, _ := strings.Cut(address, "/")
	if !isNumber(port) {
		s.notSimulated("%s", name)
		return nil, false
	}
	ctx, stop := s.untilSignal()
	defer stop()
	conn, err := resolver.Dial(ctx, s.p, protocol, host+":"+port)
	var file *kernel.File
	switch {
	case err == nil:
		resolver.NoticeStandIn(s.p, host, conn)
		file, err = s.p.FileOf(conn)
	case errors.Is(err, kernel.ErrOutside):
		s.status, s.jump = resolver.DeclineOutside(s.p, host), jumpNotSimulated
		return nil, false
	case ctx.Err() != nil:
		return nil, false
	case resolver.IsLookupError(err):
		s.complain(1, "%s: %v", host, err)
		err = memfs.ErrInvalid
	default:
		s.p.Eprintf("%s: connect: %v\n", s.name, err)
	}
	if err != nil {
		s.complain(1, "%s: %v", name, err)
	}
	return file, err == nil
}
