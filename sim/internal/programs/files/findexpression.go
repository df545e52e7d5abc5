package files

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"mvdan.cc/sh/v3/pattern"

	"github.com/orrery-k8s/orrery/sim/memfs"
)

// This file parses find's expression into a predicate. "!" binds most tightly, then -a, which may be left out, then -o.

const (
	maxNesting    = 64 // of parentheses
	predicateCost = time.Microsecond
)

// accept skips the next argument if it is one of some words.
func (f *finder) accept(words ...string) bool {
	if len(f.args) == 0 || !slices.Contains(words, f.args[0]) {
		return false
	}
	f.args = f.args[1:]
	return true
}

// next returns the next argument, which the word before it requires.
func (f *finder) next(after string) string {
	if len(f.args) == 0 {
		f.fatal("%s requires an argument", after)
	}
	arg := f.args[0]
	f.args = f.args[1:]
	return arg
}

func (f *finder) parseOr(nesting int) predicate {
	if nesting > maxNesting {
		f.KillForLimit(maxNesting, "levels of parentheses")
	}
	alternatives := []predicate{f.parseAnd(nesting)}
	for f.accept("-o", "-or") {
		alternatives = append(alternatives, f.parseAnd(nesting))
	}
	return func(file *found) bool {
		return slices.ContainsFunc(alternatives, func(holds predicate) bool { return holds(file) })
	}
}

func (f *finder) parseAnd(nesting int) predicate {
	var conditions []predicate
	wanted := true
	for len(f.args) > 0 && !slices.Contains([]string{"-o", "-or", ")"}, f.args[0]) {
		switch word := f.next("find"); word {
		case "-a", "-and":
			continue
		case "!", "-not":
			wanted = !wanted
		default:
			conditions = append(conditions, f.expect(f.parsePrimary(word, nesting), wanted))
			wanted = true
		}
	}
	return allOf(conditions)
}

// expect returns a predicate that holds if another one has the wanted result.
func (f *finder) expect(holds predicate, wanted bool) predicate {
	return func(file *found) bool {
		f.Work(predicateCost)
		return holds(file) == wanted
	}
}

func allOf(conditions []predicate) predicate {
	return func(file *found) bool {
		return !slices.ContainsFunc(conditions, func(holds predicate) bool { return !holds(file) })
	}
}

func (f *finder) parsePrimary(word string, nesting int) predicate {
	if word == "(" {
		inner := f.parseOr(nesting + 1)
		if !f.accept(")") {
			f.fatal("unpaired '('")
		}
		return inner
	}
	if action := f.parseAction(word); action != nil {
		f.hasAction = true
		return action
	}
	if f.parseOption(word) {
		return allOf(nil)
	}
	if !strings.HasPrefix(word, "-") { // often the shell has expanded a pattern that lacks quotes
		f.fatal("unrecognized: %s", word)
	}
	return f.parseTest(word)
}

// parseOption parses a word that changes the whole walk, wherever it stands. It reports whether the word is one.
func (f *finder) parseOption(word string) bool {
	switch word {
	case "-maxdepth":
		f.maxDepth = f.mustParseNumber(f.next(word))
	case "-mindepth":
		f.minDepth = f.mustParseNumber(f.next(word))
	case "-depth":
		f.childrenFirst = true
	case "-xdev":
		f.staysOnDevice = true
	case "-follow":
		f.followAll = true
	default:
		return false
	}
	return true
}

func (f *finder) parseTest(word string) predicate {
	switch word {
	case "-name", "-iname", "-path", "-ipath":
		return f.nameTest(word, f.next(word))
	case "-type":
		return f.typeTest(f.next(word))
	case "-perm":
		return f.permissionTest(f.next(word))
	case "-size":
		return f.sizeTest(f.next(word))
	case "-mtime":
		return f.ageTest(f.next(word), 24*time.Hour)
	case "-mmin":
		return f.ageTest(f.next(word), time.Minute)
	case "-newer":
		name := f.next(word)
		reference, err := f.visit(name, true)
		if err != nil {
			f.fatal("can't stat '%s': %v", name, err)
		}
		return func(file *found) bool { return file.ModTime.Unix() > reference.ModTime.Unix() }
	case "-user":
		uid := f.mustFindUser(f.next(word))
		return func(file *found) bool { return int64(file.UID) == uid }
	case "-group":
		gid := f.mustFindGroup(f.next(word))
		return func(file *found) bool { return int64(file.GID) == gid }
	case "-executable":
		return func(file *found) bool { return f.Access(file.path, memfs.MayExecute) == nil }
	case "-empty":
		return f.isEmpty
	case "-prune":
		return func(file *found) bool {
			file.isPruned = true
			return true
		}
	case "-quit":
		return func(*found) bool {
			f.Exit(f.finish())
			return true
		}
	}
	f.decline("find %s", word)
	return nil
}

func (f *finder) nameTest(word, text string) predicate {
	var mode pattern.Mode
	if strings.HasPrefix(word, "-i") {
		mode = pattern.NoGlobCase
	}
	glob := f.compileGlob(text, mode)
	if strings.HasSuffix(word, "path") {
		return func(file *found) bool { return glob.matches(file.path) }
	}
	return func(file *found) bool { return glob.matches(baseName(file.path)) }
}

func (f *finder) typeTest(letter string) predicate {
	if len(letter) != 1 || !strings.ContainsAny(letter, "fdlbcsp") {
		f.fatal("invalid argument '%s' to '-type'", letter)
	}
	letter = strings.Replace(letter, "f", "-", 1)
	return func(file *found) bool { return typeOf(file.Mode).letter == letter[0] }
}

// permissionTest tests for exactly the bits of "644", for all those of "-644", or for any of "/644" or "+644".
func (f *finder) permissionTest(text string) predicate {
	kind := ""
	if text != "" && strings.ContainsAny(text[:1], "-+/") {
		kind, text = text[:1], text[1:]
	}
	wanted := f.mustChangeMode(text, 0)
	return func(file *found) bool {
		switch kind {
		case "":
			return permissions(file.Mode) == wanted
		case "-":
			return file.Mode&wanted == wanted
		}
		return file.Mode&wanted != 0
	}
}

// cutSign splits a number such as "+7" into the result that cmp.Compare must have, and the rest.
func cutSign(text string) (order int, number string) {
	if number, found := strings.CutPrefix(text, "+"); found {
		return 1, number
	}
	if number, found := strings.CutPrefix(text, "-"); found {
		return -1, number
	}
	return 0, text
}

func (f *finder) sizeTest(text string) predicate {
	order, number := cutSign(text)
	digits := strings.TrimRight(number, "cbkMG")
	unit, isKnown := map[string]int64{"": sectorSize, "b": sectorSize, "c": 1, "k": 1024}[number[len(digits):]]
	if !isKnown {
		f.decline("find -size %s", text)
	}
	count, err := strconv.ParseUint(digits, 10, 50)
	if err != nil {
		f.fatal("invalid number '%s'", number)
	}
	return func(file *found) bool { return cmp.Compare(file.Size, int64(count)*unit) == order }
}

// ageTest counts whole units. So "-mtime +1" finds the files that are at least two days old.
func (f *finder) ageTest(text string, unit time.Duration) predicate {
	order, number := cutSign(text)
	wanted := f.mustParseNumber(number)
	return func(file *found) bool {
		age := math.Floor(float64(time.Now().Unix()-file.ModTime.Unix()) / unit.Seconds())
		return cmp.Compare(int64(age), wanted) == order
	}
}

func (f *finder) isEmpty(file *found) bool {
	if !file.IsDir() {
		return file.Mode.IsRegular() && file.Size == 0
	}
	isEmpty := true
	if err := f.forEachChild(file.path, func(string) { isEmpty = false }); err != nil {
		f.report("%s: %v", file.path, err)
		return false
	}
	return isEmpty
}
