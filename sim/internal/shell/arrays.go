package shell

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"mvdan.cc/sh/v3/syntax"
)

// An array is one of bash's. The keys of one that is not associative are numbers, and may have gaps.
type array struct {
	elements      map[string]string
	isAssociative bool
	end           int64 // the highest index plus 1
	size          int   // in bytes
}

func newArray(isAssociative bool) *array {
	return &array{elements: map[string]string{}, isAssociative: isAssociative}
}

// cloneVariables copies variables for a subshell.
func cloneVariables(variables map[string]variable) map[string]variable {
	clone := maps.Clone(variables)
	for name, v := range clone {
		if v.array != nil {
			copied := *v.array
			copied.elements = maps.Clone(copied.elements)
			v.array = &copied
			clone[name] = v
		}
	}
	return clone
}

// arrayOf returns a variable as an array. A plain variable is one with a single element.
func (s *shell) arrayOf(name string) *array {
	if existing := s.variables[name].array; existing != nil {
		return existing
	}
	single := newArray(false)
	if value, isSet := s.lookup(name); isSet {
		single.elements["0"], single.end, single.size = value, 1, bytesPerEntry+len(value)
	}
	return single
}

// keysOf returns the keys of an array, with numbers in their order.
func (s *shell) keysOf(name string) []string {
	elements := s.arrayOf(name).elements
	s.p.Work(time.Duration(len(elements)) * stepCost)
	return slices.SortedFunc(maps.Keys(elements), func(a, b string) int {
		return cmp.Or(len(a)-len(b), strings.Compare(a, b))
	})
}

func (s *shell) valuesOf(name string) []string {
	elements := s.arrayOf(name).elements
	values := s.keysOf(name)
	for i, key := range values {
		values[i] = elements[key]
	}
	return values
}

// keyFor returns the key that the text between the brackets of NAME[...] stands for.
func (s *shell) keyFor(name, subscript string) string {
	a := s.arrayOf(name)
	if a.isAssociative {
		return subscript
	}
	index := s.evaluateText(subscript)
	if index < 0 {
		index += a.end
	}
	return strconv.FormatInt(index, 10)
}

func (s *shell) storeArray(name string, a *array) {
	if s.isWritable(name) {
		v := s.variables[name]
		v.value, v.array, v.isSet = "", a, true
		s.store(name, v)
	}
}

func (s *shell) setElement(name, key, value string) {
	a := s.arrayOf(name)
	s.storeArray(name, a)
	if s.jump != noJump {
		return
	}
	growth := bytesPerEntry + len(key) + len(value)
	if old, exists := a.elements[key]; exists {
		growth = len(value) - len(old)
	}
	s.keep(growth)
	a.size += growth
	a.elements[strings.Clone(key)] = strings.Clone(value)
	if index, err := strconv.ParseInt(key, 10, 64); err == nil {
		a.end = max(a.end, index+1)
	}
}

func (s *shell) unsetElement(name, key string) {
	a := s.variables[name].array
	if a == nil || !s.isWritable(name) {
		return
	}
	if old, exists := a.elements[key]; exists {
		delete(a.elements, key)
		s.keep(-bytesPerEntry - len(key) - len(old))
		a.size -= bytesPerEntry + len(key) + len(old)
	}
	a.end = 0
	if keys := s.keysOf(name); len(keys) > 0 {
		last, _ := strconv.ParseInt(keys[len(keys)-1], 10, 64)
		a.end = last + 1
	}
}

// setArray makes a variable an array of values.
func (s *shell) setArray(name string, values []string) {
	s.storeArray(name, newArray(false))
	for i, value := range values {
		s.setElement(name, strconv.Itoa(i), value)
	}
}

// assignArray carries out NAME[KEY]=value, NAME=(...) and NAME+=(...).
func (s *shell) assignArray(assignment *syntax.Assign) {
	name := assignment.Name.Value
	if assignment.Array == nil {
		key, value := s.keyFor(name, s.arithmeticText(assignment.Index)), s.expandAssignedValue(assignment.Value)
		if assignment.Append {
			value = s.arrayOf(name).elements[key] + value
		}
		s.setElement(name, key, value)
		return
	}

	// All the words are expanded first, because they may refer to the old array.
	values := make([][]string, len(assignment.Array.Elems))
	for i, element := range assignment.Array.Elems {
		if element.Index != nil {
			values[i] = []string{s.expandAssignedValue(element.Value)}
		} else {
			values[i] = s.expandFields(element.Value)
		}
	}
	if !assignment.Append {
		s.storeArray(name, newArray(s.arrayOf(name).isAssociative))
	}
	for i, element := range assignment.Array.Elems {
		for _, value := range values[i] {
			key := strconv.FormatInt(s.arrayOf(name).end, 10)
			if element.Index != nil {
				key = s.keyFor(name, s.arithmeticText(element.Index))
			} else if s.arrayOf(name).isAssociative {
				s.notSimulated("an element without a key in an associative array")
			}
			s.setElement(name, key, value)
		}
	}
}
