package job

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
)

// indexes is a set of numbers, as rising spans with gaps between them. In a status it reads "0-4,7,9,10".
type indexes []span

type span struct{ from, until int } // until is the first that is not in it

// parseIndexes leaves out what is not below a limit, since completions can be lowered.
func parseIndexes(text string, limit int) (set indexes) {
	for part := range strings.SplitSeq(text, ",") {
		first, last, _ := strings.Cut(part, "-")
		from, err1 := strconv.Atoi(first)
		to, err2 := strconv.Atoi(cmp.Or(last, first))
		if err1 == nil && err2 == nil && from <= to && from < limit {
			set = append(set, span{from, min(to, limit-1) + 1})
		}
	}
	return set.joined()
}

func (set indexes) with(index int) indexes { return append(set, span{index, index + 1}).joined() }

func (set indexes) joined() (all indexes) {
	slices.SortFunc(set, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	for _, s := range set {
		if last := len(all) - 1; last >= 0 && s.from <= all[last].until {
			all[last].until = max(all[last].until, s.until)
		} else {
			all = append(all, s)
		}
	}
	return all
}

func (set indexes) has(index int) bool { return set.shared(indexes{{index, index + 1}}) > 0 }

func (set indexes) count() (count int) {
	for _, s := range set {
		count += s.until - s.from
	}
	return count
}

// shared counts the numbers that are in both sets.
func (set indexes) shared(other indexes) (count int) {
	for len(set) > 0 && len(other) > 0 {
		count += max(min(set[0].until, other[0].until)-max(set[0].from, other[0].from), 0)
		if set[0].until < other[0].until {
			set = set[1:]
		} else {
			other = other[1:]
		}
	}
	return count
}

// missing yields the numbers below a limit that are not in the set.
func (set indexes) missing(limit int) iter.Seq[int] {
	return func(yield func(int) bool) {
		next := 0
		for _, s := range append(slices.Clone(set), span{limit, limit}) {
			for ; next < s.from; next++ {
				if !yield(next) {
					return
				}
			}
			next = s.until
		}
	}
}

func (set indexes) String() string {
	var parts []string
	for _, s := range set {
		switch last := s.until - 1; last - s.from {
		case 0:
			parts = append(parts, strconv.Itoa(last))
		case 1:
			parts = append(parts, fmt.Sprintf("%d,%d", s.from, last))
		default:
			parts = append(parts, fmt.Sprintf("%d-%d", s.from, last))
		}
	}
	return strings.Join(parts, ",")
}
