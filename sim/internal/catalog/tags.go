package catalog

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

func (e *Entry) hasTag(tag string) bool {
	return slices.ContainsFunc(e.Tags, func(pattern string) bool {
		expression, err := compileTags(pattern)
		return err == nil && expression.MatchString(tag)
	})
}

const (
	maxPattern = 300 // characters in a pattern of tags
	maxRange   = 200 // numbers in a range such as {1..20}
)

// compileTags returns a regular expression for a tag pattern. The pattern has alternatives such as {a,b}, ranges such as
// {1..20}, and * for any text.
func compileTags(pattern string) (*regexp.Regexp, error) {
	if len(pattern) > maxPattern {
		return nil, fmt.Errorf("a pattern may have %d characters", maxPattern)
	}
	var expression strings.Builder
	depth := 0
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '{':
			depth++
			expression.WriteString("(?:")
			inside, _, _ := strings.Cut(pattern[i+1:], "}")
			if numbers := expandRange(inside); numbers != nil {
				expression.WriteString(strings.Join(numbers, "|"))
				i += len(inside)
			}
		case c == ',' && depth > 0:
			expression.WriteString("|")
		case c == '}' && depth > 0:
			depth--
			expression.WriteString(")")
		case c == '*':
			expression.WriteString(".*")
		case isTagCharacter(c) && !strings.HasPrefix(pattern[i:], ".."):
			expression.WriteString(regexp.QuoteMeta(string(c)))
		default:
			return nil, fmt.Errorf("%q is not a tag, or a pattern such as 1.{0..9}{,-alpine}", pattern)
		}
	}
	if depth > 0 {
		return nil, fmt.Errorf("%q lacks a }; write a pattern with a comma in quotes", pattern)
	}
	return regexp.Compile("^" + expression.String() + "$")
}

func isTagCharacter(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.IndexByte("._-", c) >= 0
}

// expandRange returns the numbers of a range such as "1..20", or nil for any other text.
func expandRange(text string) []string {
	from, to, _ := strings.Cut(text, "..")
	first, firstErr := strconv.ParseUint(from, 10, 32)
	last, lastErr := strconv.ParseUint(to, 10, 32)
	if firstErr != nil || lastErr != nil || last < first || last-first >= maxRange {
		return nil
	}
	var numbers []string
	for number := first; number <= last; number++ {
		numbers = append(numbers, strconv.FormatUint(number, 10))
	}
	return numbers
}

// versionOfTag returns the version that a tag stands for. If the latest version is 1.29.1, that is 1.29.1 for "latest",
// "alpine" and "1.29", and 1.14.2 for "1.14.2-alpine".
func versionOfTag(tag, latest string) string {
	version, _, _ := strings.Cut(strings.TrimPrefix(tag, "v"), "-")
	if version == "" || strings.Trim(version, "0123456789.") != "" || strings.HasPrefix(latest+".", version+".") {
		return latest
	}
	return version + strings.Repeat(".0", max(strings.Count(latest, ".")-strings.Count(version, "."), 0))
}
