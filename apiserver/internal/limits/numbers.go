package limits

import (
	"bytes"
	"iter"
)

// ErrMonster is the answer to a quantity that Defuse has found.
var ErrMonster = Error("a quantity may have 100 digits, and 3 in its exponent")

// Defuse deals with numbers such as 1e-999999999. As a quantity, that takes minutes to decode or to compare, but as a
// label it is harmless, and only the decoder knows which it is. So Defuse returns a copy of a JSON or protobuf body in
// which each such number is spoilt, or nil if there is none. If the copy still decodes, none of them was a quantity.
func Defuse(body []byte) (spoilt []byte) {
	for word := range words(body) {
		if monstrous(word) {
			spoilt = bytes.Clone(body)
			break
		}
	}
	for word := range words(spoilt) {
		if monstrous(word) {
			word[0] = 'x'
		}
	}
	return spoilt
}

func monstrous(word []byte) bool {
	const digits = "+-.0123456789"
	suffix := bytes.TrimLeft(word, digits)
	exponent := len(suffix) > 1 && (suffix[0] == 'e' || suffix[0] == 'E') && len(bytes.TrimLeft(suffix[1:], digits)) == 0
	return len(word)-len(suffix) > 100 || exponent && len(bytes.TrimLeft(suffix[1:], "+-")) > 3
}

// words returns the parts of a body that may each be a whole value.
func words(body []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if message, ok := bytes.CutPrefix(body, protobufMagic); ok {
			eachField(message, 0, yield)
			return
		}
		for rest := body; len(rest) > 0; {
			end := bytes.IndexAny(rest, `":,]}`)
			if end < 0 || !yield(bytes.TrimSpace(rest[:end])) {
				return
			}
			rest = rest[end+1:]
		}
	}
}
