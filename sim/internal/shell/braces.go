package shell

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxBraces limits the opening braces in one word, because the library splits them recursively.
const maxBraces = 256

// expandBraces makes several words of a{b,c} or {1..3}. Only bash does that.
func (s *shell) expandBraces(parts []syntax.WordPart) [][]syntax.WordPart {
	braces := 0
	for _, part := range parts {
		if text, isLiteral := part.(*syntax.Lit); isLiteral {
			braces += strings.Count(text.Value, "{")
		}
	}
	if s.dialect != bash || braces == 0 {
		return [][]syntax.WordPart{parts}
	}
	if braces > maxBraces {
		s.p.KillForLimit(maxBraces, "braces in a word")
	}
	word := wordOf(slices.Clone(parts)...)
	syntax.SplitBraces(word)
	return s.combineAlternatives(word.Parts)
}

func (s *shell) combineAlternatives(parts []syntax.WordPart) [][]syntax.WordPart {
	words := [][]syntax.WordPart{nil}
	for _, part := range parts {
		var longer [][]syntax.WordPart
		alternatives := s.alternativesOf(part)
		for _, word := range words {
			for _, alternative := range alternatives {
				s.hold(16 * (1 + len(word) + len(alternative)))
				longer = append(longer, slices.Concat(word, alternative))
			}
		}
		words = longer
	}
	return words
}

func (s *shell) alternativesOf(part syntax.WordPart) [][]syntax.WordPart {
	braces, isBraces := part.(*syntax.BraceExp)
	if !isBraces {
		return [][]syntax.WordPart{{part}}
	}
	if braces.Sequence {
		return s.sequenceOf(braces.Elems)
	}
	var alternatives [][]syntax.WordPart
	for _, element := range braces.Elems {
		alternatives = append(alternatives, s.combineAlternatives(element.Parts)...)
	}
	return alternatives
}

// sequenceOf expands {1..9}, {01..10..2} or {a..z}.
func (s *shell) sequenceOf(bounds []*syntax.Word) [][]syntax.WordPart {
	first, last := bounds[0].Lit(), bounds[1].Lit()
	from, err := strconv.Atoi(first)
	to, _ := strconv.Atoi(last)
	format := "%d"
	isPadded := func(number string) bool { return len(number) > 1 && number[0] == '0' }
	if err != nil {
		from, to, format = int(first[0]), int(last[0]), "%c"
	} else if isPadded(first) || isPadded(last) {
		format = fmt.Sprintf("%%0%dd", max(len(first), len(last)))
	}
	step := 1
	if len(bounds) > 2 {
		step, _ = strconv.Atoi(bounds[2].Lit())
		step = max(step, -step, 1)
	}
	if from > to {
		step = -step
	}
	var words [][]syntax.WordPart
	for n := from; min(from, to) <= n && n <= max(from, to); n += step {
		s.hold(bytesPerEntry + len(first) + len(last))
		words = append(words, []syntax.WordPart{&syntax.Lit{Value: fmt.Sprintf(format, n)}})
	}
	return words
}
