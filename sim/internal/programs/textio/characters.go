package textio

import (
	"strconv"
	"strings"
)

// Text is bytes, as in the C locale. So only ASCII has letters, digits and spaces.

// Spaces are the bytes for which C's isspace is true.
const Spaces = " \t\n\v\f\r"

// IsSpace reports whether a byte is one of [Spaces].
func IsSpace(c byte) bool { return c == ' ' || (c >= '\t' && c <= '\r') }

// IsDigit reports whether a byte is a decimal digit.
func IsDigit(c byte) bool { return c >= '0' && c <= '9' }

// IsLetter reports whether a byte is an ASCII letter.
func IsLetter(c byte) bool { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') }

// IsWord reports whether a byte can be part of a name.
func IsWord(c byte) bool { return IsLetter(c) || IsDigit(c) || c == '_' }

// IsPrintable reports whether a byte is a visible character or a space.
func IsPrintable(c byte) bool { return c >= ' ' && c <= '~' }

// Span returns the length of the longest prefix in which every byte passes a test.
func Span(text string, test func(byte) bool) int {
	length := 0
	for length < len(text) && test(text[length]) {
		length++
	}
	return length
}

// ToUpper changes the ASCII letters to upper case.
func ToUpper(text string) string { return shiftLetters(text, 'a', 'A') }

// ToLower changes the ASCII letters to lower case.
func ToLower(text string) string { return shiftLetters(text, 'A', 'a') }

func shiftLetters(text string, from, to byte) string {
	result := []byte(text)
	for i, c := range result {
		if c >= from && c < from+26 {
			result[i] = c - from + to
		}
	}
	return string(result)
}

// Escape decodes what follows a backslash, such as the "n" of \n or the "101" of \101. It returns the byte and the
// length of its notation, which is 0 if the text does not start with an escape sequence of C.
func Escape(text string) (value byte, length int) {
	if text == "" {
		return 0, 0
	}
	if i := strings.IndexByte(`abefnrtv\`, text[0]); i >= 0 {
		return "\a\b\x1b\f\n\r\t\v\\"[i], 1
	}
	start, base := 0, 8
	if text[0] == 'x' {
		start, base = 1, 16
	}
	for end := min(3, len(text)); end > start; end-- {
		if number, err := strconv.ParseUint(text[start:end], base, 8); err == nil {
			return byte(number), end
		}
	}
	return 0, 0
}

// Unescape decodes all the escape sequences of a text. Any other backslash stays.
func Unescape(text string) string {
	var result strings.Builder
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '\\' {
			if value, length := Escape(text[i+1:]); length > 0 {
				c = value
				i += length
			}
		}
		result.WriteByte(c)
	}
	return result.String()
}

// LeadingNumber parses the decimal number at the start of a text, as C's strtod does. It also returns how many bytes it
// has used, which is 0 if there is no number.
func LeadingNumber(text string) (number float64, length int) {
	start := Span(text, IsSpace)
	end := start + signLength(text[start:])
	digits := Span(text[end:], IsDigit)
	end += digits
	if strings.HasPrefix(text[end:], ".") {
		fraction := Span(text[end+1:], IsDigit)
		digits += fraction
		end += 1 + fraction
	}
	if digits == 0 {
		return 0, 0
	}
	if end < len(text) && (text[end] == 'e' || text[end] == 'E') {
		exponentStart := end + 1 + signLength(text[end+1:])
		if exponent := Span(text[exponentStart:], IsDigit); exponent > 0 {
			end = exponentStart + exponent
		}
	}
	number, _ = strconv.ParseFloat(text[start:end], 64) // a number that is too large becomes infinity
	return number, end
}

func signLength(text string) int {
	if strings.HasPrefix(text, "-") || strings.HasPrefix(text, "+") {
		return 1
	}
	return 0
}
