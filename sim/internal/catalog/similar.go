package catalog

import (
	"path"
	"strings"
)

// SimilarName returns the name in the catalog that an unknown image may be a misspelling of, or "". It compares only the
// last part of the names, so it also finds the right image in the wrong registry.
func (c Catalog) SimilarName(name string) string {
	repository, _ := split(name)
	wanted := path.Base(repository)
	best, bestDistance := "", 2
	if len(wanted) > 7 {
		bestDistance = 3
	}
	for _, entry := range c {
		for _, candidate := range entry.Names {
			distance := editDistance(wanted, path.Base(candidate))
			isOfficial := !strings.Contains(candidate, "/") // and so better known than Orrery's image of the same name
			if distance < bestDistance || distance == bestDistance && isOfficial && path.Base(best) == candidate {
				best, bestDistance = candidate, distance
			}
		}
	}
	return best
}

// editDistance returns how many typing errors turn a into b: a letter too many or too few, a wrong letter, or two
// letters in the wrong order. This is called the Damerau-Levenshtein distance.
func editDistance(a, b string) int {
	distances := make([][]int, len(a)+1) // between the first i letters of a, and the first j of b
	for i := range distances {
		distances[i] = make([]int, len(b)+1)
		for j := range distances[i] {
			if i == 0 || j == 0 {
				distances[i][j] = i + j
				continue
			}
			best := 1 + min(distances[i-1][j], distances[i][j-1], distances[i-1][j-1])
			if a[i-1] == b[j-1] {
				best = min(best, distances[i-1][j-1])
			}
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				best = min(best, 1+distances[i-2][j-2])
			}
			distances[i][j] = best
		}
	}
	return distances[len(a)][len(b)]
}
