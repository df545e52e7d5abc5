package text

import (
	"bytes"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
	"github.com/orrery-k8s/orrery/sim/internal/programs/textio"
)

func tr(p *textio.Process) int {
	flags := getopt.Parse(p.Process, "+c,C d s")
	if len(flags.Operands) == 0 || len(flags.Operands) > 2 {
		p.Usage(1, "[-cds] STRING1 [STRING2]")
	}
	from := expandSet(p, flags.Operands[0])
	if flags.Has("c") {
		from = bytesWhere(func(c byte) bool { return bytes.IndexByte(from, c) < 0 })
	}
	var to []byte
	if len(flags.Operands) == 2 {
		if to = expandSet(p, flags.Operands[1]); len(to) == 0 {
			return p.Fail(1, "STRING2 cannot be empty")
		}
	}

	var isDeleted, isSqueezed [256]bool
	replacement := bytesWhere(func(byte) bool { return true })
	for i, c := range from {
		isDeleted[c] = flags.Has("d")
		if len(to) > 0 { // the last byte of the second set stands for those that it lacks
			replacement[c] = to[min(i, len(to)-1)]
		}
	}
	squeezed := to
	if len(to) == 0 {
		squeezed = from
	}
	for _, c := range squeezed {
		isSqueezed[c] = flags.Has("s")
	}

	previous := -1
	in := mustOpen(p, "-", nameAndError)
	for chunk := range in.Chunks() {
		p.WorkOn(len(chunk), textio.ByteCost)
		result := chunk[:0]
		for _, c := range chunk {
			translated := replacement[c]
			if !isDeleted[c] && (!isSqueezed[translated] || int(translated) != previous) {
				result = append(result, translated)
				previous = int(translated)
			}
		}
		p.Print(string(result))
	}
	if in.Err != nil {
		return p.Fail(1, "read error: %v", in.Err)
	}
	return 0
}

// expandSet returns the bytes of a set such as "a-z[:digit:]\n".
func expandSet(p *textio.Process, text string) []byte {
	var set []byte
	var memory textio.Reservation
	for text != "" {
		p.Work(10 * textio.LineCost)
		memory.Resize(p, len(set)+256)
		if class, rest := cutClass(text); class != nil {
			set, text = append(set, class...), rest
			continue
		}
		var first, last byte
		first, text = cutCharacter(text)
		last = first
		if len(text) > 1 && text[0] == '-' {
			last, text = cutCharacter(text[1:])
		}
		set = append(set, bytesWhere(func(c byte) bool { return c >= first && c <= last })...)
	}
	return set
}

func cutCharacter(text string) (c byte, rest string) {
	if strings.HasPrefix(text, `\-`) {
		return '-', text[2:]
	}
	if text[0] == '\\' {
		if value, length := textio.Escape(text[1:]); length > 0 {
			return value, text[1+length:]
		}
	}
	return text[0], text[1:]
}

// cutClass returns the bytes of the class such as [:upper:] that a text starts with, or nil.
func cutClass(text string) (class []byte, rest string) {
	if len(text) >= 5 && text[:2] == "[=" && text[3:5] == "=]" {
		return []byte{text[2]}, text[5:]
	}
	if !strings.HasPrefix(text, "[:") {
		return nil, ""
	}
	name, rest, found := strings.Cut(text[2:], ":]")
	isAlphanumeric := func(c byte) bool { return textio.IsLetter(c) || textio.IsDigit(c) }
	test := map[string]func(byte) bool{
		"alnum":  isAlphanumeric,
		"alpha":  textio.IsLetter,
		"blank":  func(c byte) bool { return c == ' ' || c == '\t' },
		"cntrl":  func(c byte) bool { return c < ' ' || c == 0x7f },
		"digit":  textio.IsDigit,
		"lower":  func(c byte) bool { return c >= 'a' && c <= 'z' },
		"punct":  func(c byte) bool { return textio.IsPrintable(c) && c != ' ' && !isAlphanumeric(c) },
		"space":  textio.IsSpace,
		"upper":  func(c byte) bool { return c >= 'A' && c <= 'Z' },
		"xdigit": func(c byte) bool { return strings.IndexByte("0123456789ABCDEFabcdef", c) >= 0 },
	}[name]
	if !found || test == nil {
		return nil, ""
	}
	return bytesWhere(test), rest
}

func bytesWhere(test func(byte) bool) []byte {
	var set []byte
	for c := range 256 {
		if test(byte(c)) {
			set = append(set, byte(c))
		}
	}
	return set
}
