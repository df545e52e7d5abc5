package nginx

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
)

// These limits also end a file that includes itself.
const (
	maxDepth      = 32
	maxDirectives = 2000
)

const endOfFile = 0

// parseFile adds the directives of a file to a block. include is the directive that names the file, or nil.
func (l *loader) parseFile(name string, include, block *directive, depth int) error {
	content, err := l.readFile(name)
	if err != nil && include != nil {
		return include.locate(failed("open", name, err))
	}
	if err != nil {
		return failed("open", name, err)
	}
	if !slices.Contains(l.files, name) {
		l.files = append(l.files, name)
	}
	return l.parseBlock(&scanner{text: string(content), file: name, line: 1}, block, depth, false)
}

// parseBlock adds directives to a block, up to its closing brace or the end of the file.
func (l *loader) parseBlock(s *scanner, block *directive, depth int, needsBrace bool) error {
	for {
		words, end, err := s.statement()
		d := &directive{file: s.file, line: s.line, parent: block}
		switch {
		case err != nil:
			return d.locate(err)
		case end == endOfFile && needsBrace:
			return d.locate(errors.New(`unexpected end of file, expecting "}"`))
		case end == '}' && !needsBrace:
			return d.locate(errors.New(`unexpected "}"`))
		case len(words) == 0:
			return nil
		case depth > maxDepth || len(l.all) > maxDirectives:
			return d.locate(notSimulatedError{"a configuration of this size or depth"})
		}
		l.process.Work(kernel.StatementCost / 5)
		l.hold(128 + 16*len(words))
		d.name, d.args = words[0], words[1:]
		if err := l.add(d, end == '{'); err != nil {
			return d.locate(err)
		}
		if end == '{' {
			err = l.parseBlock(s, d, depth+1, true)
		} else if d.name == "include" {
			err = l.include(d, depth+1)
		}
		if err != nil {
			return err
		}
	}
}

// include reads the files that match a pattern such as "conf.d/*.conf".
func (l *loader) include(d *directive, depth int) error {
	name := l.resolve(d.args[0])
	dir, pattern := path.Split(name)
	if strings.ContainsAny(dir, "*?[") {
		return d.locate(notSimulatedError{"a pattern for the directory of an include"})
	}
	if !strings.ContainsAny(pattern, "*?[") {
		return l.parseFile(name, d, d.parent, depth)
	}
	names, _ := l.process.ReadDir(dir)
	for _, name := range names {
		if matches, _ := path.Match(pattern, name); matches && !strings.HasPrefix(name, ".") {
			if err := l.parseFile(dir+name, d, d.parent, depth); err != nil {
				return err
			}
		}
	}
	return nil
}

// A scanner splits a file into statements.
type scanner struct {
	text string // what is left
	file string
	line int
}

const (
	spaces   = " \t\r\n"
	maxWords = 1000
)

// statement returns the words up to the next ";", "{" or "}", and which of these it was. Lines mean nothing to nginx. So
// after a forgotten semicolon, it takes the next line for more arguments, and reports the error there.
func (s *scanner) statement() (words []string, end byte, err error) {
	for len(words) < maxWords {
		s.take(len(s.text) - len(strings.TrimLeft(s.text, spaces)))
		if s.text == "" {
			if len(words) > 0 {
				return nil, 0, s.unexpectedEnd()
			}
			return nil, endOfFile, nil
		}
		switch next := s.text[0]; next {
		case '#':
			comment, _, _ := strings.Cut(s.text, "\n")
			s.take(len(comment))
		case ';', '{', '}':
			if (next == '}') != (len(words) == 0) {
				return nil, 0, fmt.Errorf(`unexpected "%c"`, next)
			}
			s.take(1)
			return words, next, nil
		default:
			word, err := s.word()
			if err != nil {
				return nil, 0, err
			}
			words = append(words, word)
		}
	}
	return nil, 0, notSimulatedError{"a directive with so many arguments"}
}

func (s *scanner) word() (string, error) {
	ends, isQuoted := spaces+";{", s.text[0] == '"' || s.text[0] == '\''
	if isQuoted {
		ends = s.take(1)
	}
	for i := 0; i < len(s.text); i++ {
		if s.text[i] == '\\' || strings.HasPrefix(s.text[i:], "${") {
			i++
			continue
		}
		if strings.IndexByte(ends, s.text[i]) < 0 {
			continue
		}
		word := s.take(i)
		if isQuoted {
			s.take(1)
			if s.text != "" && strings.IndexByte(spaces+";{)", s.text[0]) < 0 {
				return "", fmt.Errorf(`unexpected "%c"`, s.text[0])
			}
		}
		return unescape(word), nil
	}
	s.take(len(s.text))
	return "", s.unexpectedEnd()
}

func (s *scanner) take(length int) string {
	taken := s.text[:length]
	s.text = s.text[length:]
	s.line += strings.Count(taken, "\n")
	return taken
}

func (s *scanner) unexpectedEnd() error {
	if s.file == "" {
		return errors.New(`unexpected end of parameter, expecting ";"`)
	}
	return errors.New(`unexpected end of file, expecting ";" or "}"`)
}

func unescape(word string) string {
	if !strings.Contains(word, `\`) {
		return word
	}
	return strings.NewReplacer(`\"`, `"`, `\'`, `'`, `\\`, `\`, `\n`, "\n", `\t`, "\t", `\r`, "\r").Replace(word)
}
