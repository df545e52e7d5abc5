package shell

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"
)

// A parameter is what $NAME, $1, $@ or ${array[@]} refers to.
type parameter struct {
	name   string
	values []string // none if it is not set
	list   string   // "@" or "*" for a list, and otherwise ""
}

// expandParameter expands $NAME and all the forms of ${...}.
func (s *shell) expandParameter(expansion *syntax.ParamExp, q quoting) []piece {
	if expansion.Param == nil || expansion.Param.Value == badSubstitution || (s.dialect == ash && isBashExpansion(expansion)) {
		s.failSubstitution()
		return nil
	}
	param := s.findParameter(expansion)
	operation := expansion.Exp
	if operation != nil && operation.Op <= syntax.AssignUnsetOrNull {
		return s.expandConditional(param, operation, q)
	}
	if len(param.values) == 0 && param.list == "" {
		s.checkUnset(param.name)
		param.values = []string{""}
	}
	switch {
	case expansion.Length && param.list != "" && s.dialect == bash:
		param = parameter{values: []string{strconv.Itoa(len(param.values))}}
	case expansion.Length:
		param = parameter{values: []string{strconv.Itoa(len(s.characters(s.join(param))))}}
	case expansion.Slice != nil:
		param = s.slice(param, expansion.Slice)
	case expansion.Repl != nil:
		param = s.editValues(param, s.replacer(expansion.Repl))
	case operation != nil:
		param = s.editValues(param, s.editorFor(operation))
	}
	return s.piecesOf(param, q)
}

func isBashExpansion(expansion *syntax.ParamExp) bool {
	return expansion.Excl || expansion.Index != nil || (expansion.Exp != nil && expansion.Exp.Op > syntax.RemLargePrefix)
}

// checkUnset applies "set -u".
func (s *shell) checkUnset(name string) {
	if s.dialect == bash && isNumber(name) {
		name = "$" + name
	}
	if s.options[optionNoUnset] {
		s.failUnset(name, byDialect(s, "parameter not set", "parameter not set", "unbound variable"))
	}
}

func (s *shell) findParameter(expansion *syntax.ParamExp) parameter {
	name := expansion.Param.Value
	if expansion.Names != 0 {
		names := slices.Sorted(maps.Keys(s.variables))
		s.hold(sizeOf(names))
		names = slices.DeleteFunc(names, func(other string) bool { return !strings.HasPrefix(other, name) })
		return parameter{name, names, expansion.Names.String()}
	}
	param := s.parameterNamed(name)
	if expansion.Index != nil {
		param = s.elementsOf(name, s.arithmeticText(expansion.Index))
	}
	switch {
	case !expansion.Excl:
		return param
	case expansion.Index != nil && param.list != "":
		return parameter{name, s.keysOf(name), param.list}
	}
	if len(param.values) == 0 {
		s.abort(1, "%s: invalid indirect expansion", name)
	}
	if array, subscript, isElement := cutSubscript(s.join(param)); isElement {
		return s.elementsOf(array, subscript)
	}
	return s.parameterNamed(s.join(param))
}

// cutSubscript divides NAME[SUBSCRIPT].
func cutSubscript(text string) (name, subscript string, found bool) {
	name, subscript, found = strings.Cut(text, "[")
	return name, strings.TrimSuffix(subscript, "]"), found
}

func (s *shell) elementsOf(name, subscript string) parameter {
	if subscript == "@" || subscript == "*" {
		return parameter{name, s.valuesOf(name), subscript}
	}
	if value, isSet := s.arrayOf(name).elements[s.keyFor(name, subscript)]; isSet {
		return parameter{name: name, values: []string{value}}
	}
	return parameter{name: name + "[" + subscript + "]"}
}

func (s *shell) parameterNamed(name string) parameter {
	value, isSet := "", true
	switch name {
	case "@", "*":
		return parameter{name, s.params, name}
	case "#":
		value = strconv.Itoa(len(s.params))
	case "?":
		value = strconv.Itoa(s.status)
	case "$":
		value = strconv.Itoa(s.pid)
	case "!":
		value, isSet = strconv.Itoa(s.lastJobPID), s.lastJobPID != 0
	case "-":
		value = s.optionFlags()
	case "0":
		value = s.name
	default:
		value, isSet = s.lookup(name)
		if position, err := strconv.Atoi(name); err == nil && position > 0 && position <= len(s.params) {
			value, isSet = s.params[position-1], true
		}
	}
	if !isSet {
		return parameter{name: name}
	}
	return parameter{name: name, values: []string{value}}
}

// separatorOf returns what joins the values of a list.
func (s *shell) separatorOf(param parameter) string {
	if param.list == "@" && s.dialect == bash {
		return " "
	}
	separators := s.fieldSeparators()
	_, size := utf8.DecodeRuneInString(separators)
	return separators[:size]
}

func (s *shell) join(param parameter) string {
	s.work(sizeOf(param.values))
	return strings.Join(param.values, s.separatorOf(param))
}

// piecesOf keeps the values of a list apart, except for "$*".
func (s *shell) piecesOf(param parameter, q quoting) []piece {
	if param.list == "" || (param.list == "*" && q != unquoted) {
		return []piece{{s.join(param), q.kindOfResult()}}
	}
	var pieces []piece
	for i, value := range param.values {
		if i > 0 {
			pieces = append(pieces, piece{s.separatorOf(param), boundary})
		}
		pieces = append(pieces, piece{value, q.kindOfResult()})
	}
	return pieces
}

// expandConditional expands ${x-word}, ${x+word}, ${x=word} and ${x?word}. With a colon, empty counts as not set.
func (s *shell) expandConditional(param parameter, operation *syntax.Expansion, q quoting) []piece {
	operator, hasColon := strings.CutPrefix(operation.Op.String(), ":")
	isSet := len(param.values) > 0 || (param.list != "" && s.dialect != bash)
	isMissing := !isSet || (hasColon && s.join(param) == "")
	if operator == "+" && isMissing {
		return s.piecesOf(parameter{list: param.list}, q)
	}
	if operator != "+" && !isMissing {
		return s.piecesOf(param, q)
	}

	pieces := s.expandWord(operation.Word, q)
	switch operator {
	case "=":
		if !syntax.ValidName(param.name) {
			s.abort(2, "%s: bad variable name", param.name)
		}
		s.assign(param.name, textOf(pieces))
		return []piece{{textOf(pieces), q.kindOfResult()}}
	case "?":
		message := "parameter not set"
		if hasColon {
			message = byDialect(s, message+" or null", message+" or null", "parameter null or not set")
		}
		if len(pieces) > 0 {
			message = textOf(pieces)
		}
		s.failUnset(param.name, message)
	}
	for i := range pieces {
		if pieces[i].kind == literal {
			pieces[i].kind = expanded
		}
	}
	if len(pieces) == 0 {
		return []piece{{"", q.kindOfResult()}}
	}
	return pieces
}

// characters returns where each character of a text begins. Without a UTF-8 locale, a character is a byte.
func (s *shell) characters(text string) []int32 {
	s.hold(4 * len(text))
	locale := strings.ToUpper(s.get("LC_ALL") + s.get("LANG"))
	isUTF8 := s.dialect != dash && strings.Contains(locale, "UTF")
	var starts []int32
	for i := range len(text) {
		if !isUTF8 || utf8.RuneStart(text[i]) {
			starts = append(starts, int32(i))
		}
	}
	return starts
}

// slice expands ${x:offset:length}. A negative number counts from the end.
func (s *shell) slice(param parameter, slice *syntax.Slice) parameter {
	bounds := func(count int) (from, to int) {
		offset, end := s.evaluate(slice.Offset), int64(count)
		if offset < 0 {
			offset += end
		}
		if offset < 0 || offset > end {
			return 0, 0
		}
		if slice.Length == nil {
			return int(offset), count
		}
		length := s.evaluate(slice.Length)
		if length < 0 {
			return int(offset), int(max(offset, end+length))
		}
		return int(offset), int(offset + min(length, end-offset))
	}
	if param.list != "" && s.dialect == bash {
		if param.name == param.list {
			param.values = append([]string{s.name}, param.values...)
		}
		from, to := bounds(len(param.values))
		param.values = param.values[from:to]
		return param
	}
	text := s.join(param)
	if s.dialect == ash {
		from, to := bounds(len(text))
		return parameter{values: []string{text[from:to]}}
	}
	starts := append(s.characters(text), int32(len(text)))
	from, to := bounds(len(starts) - 1)
	return parameter{values: []string{text[starts[from]:starts[to]]}}
}

// editValues changes each value of a list in bash. The other shells change the list as one text.
func (s *shell) editValues(param parameter, edit func(string) string) parameter {
	if s.dialect != bash {
		return parameter{values: []string{edit(s.join(param))}}
	}
	param.values = slices.Clone(param.values)
	for i, value := range param.values {
		param.values[i] = edit(value)
	}
	return param
}

// editorFor returns the function for ${x#pattern}, ${x%pattern}, ${x^^} and the like.
func (s *shell) editorFor(operation *syntax.Expansion) func(string) string {
	if operation.Op <= syntax.RemLargePrefix {
		return s.trimmer(operation.Op, s.expandPattern(operation.Word))
	}
	onFirst := func(change func(string) string) func(string) string {
		return func(text string) string {
			_, size := utf8.DecodeRuneInString(text)
			return change(text[:size]) + text[size:]
		}
	}
	switch operator := operation.Op.String() + s.expandString(operation.Word); operator {
	case "^^", "@U":
		return strings.ToUpper
	case ",,", "@L":
		return strings.ToLower
	case "^", "@u":
		return onFirst(strings.ToUpper)
	case ",":
		return onFirst(strings.ToLower)
	default:
		s.notSimulated("${name%s}", operator)
		return strings.Clone
	}
}
