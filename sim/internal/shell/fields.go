package shell

import (
	"strings"
	"unicode/utf8"
)

func (s *shell) fieldSeparators() string {
	if separators, isSet := s.lookup("IFS"); isSet {
		return separators
	}
	return defaultIFS
}

// split divides pieces into fields. Any run of white space in $IFS is one separator. Each other character of $IFS ends a
// field, even an empty one.
func (s *shell) split(pieces []piece) [][]piece {
	separators := s.fieldSeparators()
	var fields [][]piece
	var field []piece
	endedBySpace := false
	endField := func() {
		s.hold(bytesPerEntry)
		fields, field = append(fields, field), nil
	}
	for _, next := range pieces {
		if next.kind == boundary {
			if field != nil {
				endField()
				endedBySpace = true
			}
			continue
		}
		for next.kind == expanded {
			i := s.indexAny(next.text, separators)
			if i < 0 {
				break
			}
			if i > 0 {
				field = append(field, piece{next.text[:i], expanded})
			}
			separator, size := utf8.DecodeRuneInString(next.text[i:])
			isSpace := strings.ContainsRune(defaultIFS, separator)
			hasText := field != nil
			if hasText || (!isSpace && !endedBySpace) {
				endField()
			}
			endedBySpace = isSpace && (hasText || endedBySpace)
			next.text = next.text[i+size:]
		}
		if next.text != "" || next.kind == quoted {
			field = append(field, next)
		}
	}
	if field != nil {
		endField()
	}
	return fields
}

// indexAny is strings.IndexAny, paid for. That matters if a script makes $IFS very long.
func (s *shell) indexAny(text, characters string) int {
	if len(characters) > maxPatternBytes {
		s.p.KillForLimit(maxPatternBytes, "bytes in $IFS")
	}
	i := strings.IndexAny(text, characters)
	s.work(len(characters) * (1 + max(i, 0)/bytesPerEntry))
	return i
}
