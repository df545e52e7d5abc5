package awk

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/programs/textio"
)

type valueKind int

const (
	unsetValue valueKind = iota // both "" and 0
	numberValue
	textValue
	inputValue // text from outside the program, which compares as a number if it looks like one
)

type value struct {
	kind   valueKind
	text   string
	number float64
}

func number[T int | int64 | float64](n T) value { return value{kind: numberValue, number: float64(n)} }
func text(s string) value                       { return value{kind: textValue, text: s} }
func input(s string) value                      { return value{kind: inputValue, text: s} }

func boolean(b bool) value {
	if b {
		return number(1)
	}
	return number(0)
}

// leadingNumber is like [textio.LeadingNumber], but also accepts a hexadecimal number such as 0x1f.
func leadingNumber(s string) (float64, int) {
	if digits, found := strings.CutPrefix(s, "0x"); found {
		length := textio.Span(digits, func(c byte) bool { return strings.IndexByte("0123456789abcdefABCDEF", c) >= 0 })
		if n, err := strconv.ParseUint(digits[:length], 16, 64); err == nil {
			return float64(n), 2 + length
		}
	}
	return textio.LeadingNumber(s)
}

func (v value) toNumber() float64 {
	if v.kind == numberValue {
		return v.number
	}
	n, _ := leadingNumber(v.text)
	return n
}

// toInt converts a value that is used as an index or a length. It stays far from the limits of int.
func (v value) toInt() int {
	n := v.toNumber()
	if n != n { // not a number
		return 0
	}
	return int(max(min(n, 1<<30), -(1 << 30)))
}

func (v value) isNumeric() bool {
	if v.kind != inputValue {
		return v.kind != textValue
	}
	_, length := leadingNumber(v.text)
	return length > 0 && strings.TrimLeft(v.text[length:], textio.Spaces) == ""
}

func (v value) isTrue() bool {
	if v.isNumeric() {
		return v.toNumber() != 0
	}
	return v.text != ""
}

func (a *interpreter) toText(v value) string { return a.toTextWith(v, "CONVFMT") }

// toTextWith converts a value to a string. A number with a fraction gets the format that a variable has.
func (a *interpreter) toTextWith(v value, formatVariable string) string {
	switch {
	case v.kind != numberValue:
		return v.text
	case v.number > -(1<<63) && v.number < 1<<63 && v.number == float64(int64(v.number)):
		return strconv.FormatInt(int64(v.number), 10)
	}
	a.enter() // the format may contain %s, which converts the number again
	defer a.leave()
	return a.format(a.global(formatVariable).value.text, []value{v})
}

// A variable holds a value or an array.
type variable struct {
	value    value
	elements map[string]*variable
	argument *variable // for a parameter, the caller's variable, whose array it shares
	age      int       // for an element, the step at which it was added
}

// The memory that things take, in addition to their strings.
const (
	variableSize = 128
	fieldSize    = 48
	frameSize    = 1024 // of one level of recursion
)

// reserve holds the memory that the program uses.
func (a *interpreter) reserve() {
	a.memory.Resize(a.Process, a.stored+a.inRecord+a.temporary+a.depth*frameSize)
}

// build must be called before a string is built. The memory counts until the end of the statement.
func (a *interpreter) build(size int) {
	a.temporary += size
	a.reserve()
	a.WorkOn(size, textio.CopyCost)
}

// add adds to a string that is being built.
func (a *interpreter) add(result *strings.Builder, part string) {
	a.build(len(part))
	result.WriteString(part)
}

func (a *interpreter) store(v *variable, content value) {
	a.stored += len(content.text) - len(v.value.text)
	a.reserve()
	v.value = content
}

func (a *interpreter) global(word string) *variable {
	if a.globals[word] == nil {
		a.globals[word] = &variable{}
	}
	return a.globals[word]
}

func (a *interpreter) setGlobal(word string, content value) { a.store(a.global(word), content) }

func (a *interpreter) globalText(word string) string { return a.toText(a.global(word).value) }

func (a *interpreter) variable(n *name) *variable {
	if n.global != nil {
		return n.global
	}
	return a.locals[n.parameter]
}

// array returns the variable that has the elements of a name.
func (a *interpreter) array(n *name) *variable {
	v := a.variable(n)
	if v.argument != nil {
		return v.argument
	}
	return v
}

// element returns an element of an array, which it creates if necessary.
func (a *interpreter) element(array *variable, key string) *variable {
	if array.elements == nil {
		array.elements = map[string]*variable{}
	}
	if array.elements[key] == nil {
		a.Work(4 * textio.LineCost)
		a.stored += variableSize + len(key)
		a.reserve()
		a.steps++
		array.elements[key] = &variable{age: a.steps}
	}
	return array.elements[key]
}

func (a *interpreter) deleteElement(array *variable, key string) {
	if deleted := array.elements[key]; deleted != nil {
		a.stored -= variableSize + len(key) + len(deleted.value.text)
		delete(array.elements, key)
	}
	if len(array.elements) == 0 {
		array.elements = nil // a map never shrinks
	}
}

func (a *interpreter) clearArray(array *variable) {
	for key := range array.elements {
		a.deleteElement(array, key)
	}
}

// keys returns the keys of an array. Awk does not define their order. For a small array this one is busybox's, which comes
// from its hash table. So a script that relies on the order goes wrong here too.
func (a *interpreter) keys(array *variable) []string {
	a.build(len(array.elements) * fieldSize)
	buckets := map[string]uint32{}
	for key := range array.elements {
		a.WorkOn(1000+len(key), textio.ByteCost)
		var hash uint32
		for _, c := range []byte(key) {
			hash = hash*63 + uint32(c)
		}
		buckets[key] = hash % 61
	}
	return slices.SortedFunc(maps.Keys(buckets), func(x, y string) int {
		if buckets[x] != buckets[y] {
			return cmp.Compare(buckets[x], buckets[y])
		}
		return cmp.Compare(array.elements[y].age, array.elements[x].age)
	})
}
