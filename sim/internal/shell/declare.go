package shell

import (
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// expandArguments expands the words of a command. An argument NAME=value of export or local is not split into fields.
func (s *shell) expandArguments(command simpleCommand) []string {
	var args []string
	for _, word := range command.words {
		isDeclaring := len(args) > 0 && slices.Contains([]string{"export", "local", "readonly"}, args[0])
		if first, isLiteral := word.Parts[0].(*syntax.Lit); isDeclaring && isLiteral && strings.Contains(first.Value, "=") {
			args = append(args, s.expandString(word))
		} else {
			args = append(args, s.expandFields(word)...)
		}
	}
	for _, declared := range command.declared {
		switch {
		case declared.Name == nil:
			args = append(args, s.expandFields(declared.Value)...)
		case declared.Naked || declared.Array != nil || declared.Index != nil:
			args = append(args, declared.Name.Value)
		case declared.Append:
			args = append(args, declared.Name.Value+"="+s.appended(declared.Name.Value, s.expandAssignedValue(declared.Value)))
		default:
			args = append(args, declared.Name.Value+"="+s.expandAssignedValue(declared.Value))
		}
	}
	return args
}

// assignDeclaredArrays completes "declare -a NAME=(...)", after the builtin has created the variable.
func (s *shell) assignDeclaredArrays(declared []*syntax.Assign) {
	for _, assignment := range declared {
		if assignment.Naked || (assignment.Array == nil && assignment.Index == nil) {
			continue
		}
		name := assignment.Name.Value
		v := s.variables[name]
		wasReadOnly := v.isReadOnly
		v.isReadOnly = false
		s.store(name, v)
		s.assignArray(assignment)
		v = s.variables[name]
		v.isReadOnly = wasReadOnly
		s.store(name, v)
	}
}

// declare is export, readonly, local, and bash's declare.
func (s *shell) declare(args []string) int {
	command := args[0]
	spec := byDialect(s, "np", "p", "aAgirx")
	if s.dialect == bash && command == "export" {
		spec = "np"
	}
	flags, operands := s.parseFlags(args, spec)
	if command == "local" && len(s.scopes) == 0 {
		message := byDialect(s, "not in a function", "not in a function", "can only be used in a function")
		return s.abort(byDialect(s, 2, 2, 1), "%s", message)
	}
	isLocal := command != "export" && command != "readonly" && len(s.scopes) > 0 && !flags.has('g')
	if len(operands) == 0 && command != "local" {
		return s.listVariables(command)
	}
	for _, operand := range operands {
		name, value, hasValue := strings.Cut(operand, "=")
		if !s.checkName(name) {
			break
		}
		if isLocal && s.isWritable(name) && s.hideIn(s.scopes[len(s.scopes)-1], name) && s.dialect != dash {
			s.store(name, variable{isExported: s.variables[name].isExported})
		}
		if (flags.has('a') || flags.has('A')) && s.variables[name].array == nil {
			s.storeArray(name, newArray(flags.has('A')))
		}
		v := s.variables[name]
		v.isInteger = v.isInteger || flags.has('i')
		s.store(name, v)
		if hasValue {
			s.assign(name, value)
		}
		v = s.variables[name]
		v.isExported = (v.isExported || command == "export" || flags.has('x')) && !flags.has('n')
		v.isReadOnly = v.isReadOnly || command == "readonly" || flags.has('r')
		s.store(name, v)
	}
	return 0
}

// checkName reports an error if a text cannot be the name of a variable, or if there has been one before.
func (s *shell) checkName(name string) bool {
	if !syntax.ValidName(name) {
		s.abort(byDialect(s, 2, 2, 1), byDialect(s, "%s: bad variable name", "%s: bad variable name", "`%s': not a valid identifier"), name)
	}
	return s.jump == noJump
}

func (s *shell) listVariables(command string) int {
	if command != "export" && (command != "readonly" || s.dialect == bash) {
		return s.notSimulated("%s without a name", command)
	}
	for _, name := range slices.Sorted(maps.Keys(s.variables)) {
		v := s.variables[name]
		if (command == "export" && !v.isExported) || (command == "readonly" && !v.isReadOnly) {
			continue
		}
		if v.isSet && s.dialect == bash {
			name += `="` + strings.NewReplacer(`"`, `\"`, `\`, `\\`, "$", `\$`, "`", "\\`").Replace(v.value) + `"`
		} else if v.isSet {
			name += "=" + quote(v.value)
		}
		s.p.Printf("%s %s\n", byDialect(s, command, command, "declare -x"), name)
	}
	return 0
}

func (s *shell) unset(args []string) int {
	flags, names := s.parseFlags(args, "fv")
	for _, name := range names {
		array, subscript, isElement := cutSubscript(name)
		_, isVariable := s.variables[name]
		_, isFunction := s.functions[name]
		switch {
		case flags.has('f'), s.dialect == bash && isFunction && !isVariable:
			s.keep(-s.functions[name].size)
			delete(s.functions, name)
		case isElement && s.dialect == bash:
			s.unsetElement(array, s.keyFor(array, subscript))
		case s.checkName(name) && s.isWritable(name):
			s.store(name, variable{})
		}
	}
	return 0
}
