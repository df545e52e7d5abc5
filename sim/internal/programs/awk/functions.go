package awk

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/programs/textio"
)

// notSimulated stands for the number of arguments of a function that awk has, but that is not simulated.
const notSimulated = -1

// requiredArguments returns how many arguments a built-in function needs, and whether there is one with the name.
func requiredArguments(functionName string) (int, bool) {
	switch functionName {
	case "length", "rand", "srand", "systime", "fflush":
		return 0, true
	case "int", "sqrt", "exp", "log", "sin", "cos", "tolower", "toupper", "sprintf", "system", "close":
		return 1, true
	case "atan2", "index", "substr", "split", "match", "sub", "gsub":
		return 2, true
	case "gensub":
		return 3, true
	case "strftime", "mktime", "and", "or", "xor", "compl", "lshift", "rshift":
		return notSimulated, true
	}
	return 0, false
}

// callBuiltin calls a built-in function. Some take arrays, patterns or variables, and so evaluate their own arguments.
func (a *interpreter) callBuiltin(functionName string, arguments []expression) value {
	switch functionName {
	case "length":
		return number(a.length(arguments))
	case "split":
		return number(a.splitIntoArray(arguments))
	case "match":
		return a.match(a.evaluateText(arguments[0]), a.patternOf(arguments[1]))
	case "sub":
		return a.substituteInPlace(arguments, 1)
	case "gsub":
		return a.substituteInPlace(arguments, 0)
	case "gensub":
		return a.gensub(arguments)
	}

	values := a.evaluateAll(arguments)
	switch functionName {
	case "substr":
		return text(a.substring(values))
	case "index":
		return number(a.index(a.toText(values[0]), a.toText(values[1])))
	case "tolower":
		return text(a.changeCase(a.toText(values[0]), textio.ToLower))
	case "toupper":
		return text(a.changeCase(a.toText(values[0]), textio.ToUpper))
	case "sprintf":
		return text(a.format(a.toText(values[0]), values[1:]))
	case "system":
		return number(a.system(a.toText(values[0])))
	case "close":
		return number(a.closeStream(a.toText(values[0])))
	case "fflush":
		a.Flush()
		return number(0)
	}
	return number(a.callNumeric(functionName, values))
}

func (a *interpreter) callNumeric(functionName string, values []value) float64 {
	switch functionName {
	case "systime":
		return float64(time.Now().Unix())
	case "rand":
		return a.random.Float64()
	case "srand":
		previous, seed := a.seed, float64(time.Now().Unix())
		if len(values) > 0 {
			seed = values[0].toNumber()
		}
		a.setSeed(seed)
		return previous
	case "atan2":
		return math.Atan2(values[0].toNumber(), values[1].toNumber())
	}
	functions := map[string]func(float64) float64{
		"int": math.Trunc, "sqrt": math.Sqrt, "exp": math.Exp, "log": math.Log, "sin": math.Sin, "cos": math.Cos,
	}
	return functions[functionName](values[0].toNumber())
}

// setSeed starts a sequence of random numbers. As in every awk, it is the same in each run unless srand is called.
func (a *interpreter) setSeed(seed float64) {
	a.seed, a.random = seed, rand.New(rand.NewPCG(math.Float64bits(seed), 0))
}

func (a *interpreter) length(arguments []expression) int {
	if len(arguments) == 0 {
		return len(a.record)
	}
	if n, isName := arguments[0].(*name); isName && a.array(n).elements != nil {
		return len(a.array(n).elements)
	}
	return len(a.evaluateText(arguments[0]))
}

func (a *interpreter) substring(values []value) string {
	whole := a.toText(values[0])
	part := whole[min(max(values[1].toInt()-1, 0), len(whole)):]
	if len(values) > 2 {
		part = part[:min(max(values[2].toInt(), 0), len(part))]
	}
	a.build(len(part))
	return strings.Clone(part) // otherwise a short part would keep the whole text in memory
}

func (a *interpreter) index(whole, part string) int {
	if part == "" {
		return 0
	}
	if a.ignoresCase() {
		whole, part = a.changeCase(whole, textio.ToLower), a.changeCase(part, textio.ToLower)
	}
	return strings.Index(whole, part) + 1
}

func (a *interpreter) changeCase(content string, change func(string) string) string {
	a.build(len(content))
	a.WorkOn(len(content), textio.ByteCost)
	return change(content)
}

func (a *interpreter) splitIntoArray(arguments []expression) int {
	content := a.evaluateText(arguments[0])
	arrayName, isName := arguments[1].(*name)
	if !isName {
		a.fail("Not an array")
	}
	separator, isPattern := a.globalText("FS"), false
	if len(arguments) > 2 {
		separator = a.patternOf(arguments[2])
		_, isPattern = arguments[2].(pattern)
	}
	array := a.array(arrayName)
	a.clearArray(array)
	a.split(content, separator, isPattern, func(part string) {
		a.store(a.element(array, strconv.Itoa(len(array.elements)+1)), input(part))
	})
	return len(array.elements)
}

func (a *interpreter) match(content, source string) value {
	start, length := 0, -1
	if match := a.compile(source).Find(content, 0); match != nil {
		start, length = match[0]+1, match[1]-match[0]
	}
	a.setGlobal("RSTART", number(start))
	a.setGlobal("RLENGTH", number(length))
	return number(start)
}

// A substitution is the arguments of sub, gsub or gensub.
type substitution struct {
	pattern, replacement string
	occurrence           int  // which match is replaced, or 0 for all
	hasGroups            bool // whether \1 stands for the first group
}

func (a *interpreter) substituteInPlace(arguments []expression, occurrence int) value {
	s := substitution{pattern: a.patternOf(arguments[0]), replacement: a.evaluateText(arguments[1]), occurrence: occurrence}
	target := place{field: 0}
	if len(arguments) > 2 {
		target = a.locate(arguments[2])
	}
	result, count := a.substitute(s, a.toText(a.load(target)))
	if count > 0 {
		a.assign(target, text(result))
	}
	return number(count)
}

func (a *interpreter) gensub(arguments []expression) value {
	s := substitution{pattern: a.patternOf(arguments[0]), replacement: a.evaluateText(arguments[1]), hasGroups: true}
	s.occurrence = a.evaluate(arguments[2]).toInt() // "g" is 0
	content := a.record
	if len(arguments) > 3 {
		content = a.evaluateText(arguments[3])
	}
	result, _ := a.substitute(s, content)
	return text(result)
}

// substitute returns a text with matches replaced, and the number of matches that it has found.
func (a *interpreter) substitute(s substitution, content string) (string, int) {
	compiled := a.compile(s.pattern)
	var result strings.Builder
	copied, count := 0, 0
	for offset := 0; offset <= len(content) && (s.occurrence == 0 || count < s.occurrence); {
		match := compiled.Find(content, offset)
		if match == nil {
			break
		}
		offset = max(match[1], match[0]+1)
		if count++; s.occurrence == 0 || count == s.occurrence {
			a.add(&result, content[copied:match[0]])
			a.addReplacement(&result, s, content, match)
			copied = match[1]
		}
	}
	a.add(&result, content[copied:])
	return result.String(), count
}

// addReplacement adds the replacement for one match. In it, & stands for the match, unless a backslash comes before it.
func (a *interpreter) addReplacement(result *strings.Builder, s substitution, content string, match []int) {
	a.WorkOn(len(s.replacement), 4*textio.ByteCost)
	for rest := s.replacement; rest != ""; {
		part, length := rest[:1], 1
		switch {
		case rest[0] == '&':
			part = content[match[0]:match[1]]
		case strings.HasPrefix(rest, `\&`) || strings.HasPrefix(rest, `\\&`):
			part, length = rest[1:2], 2
		case s.hasGroups && len(rest) > 1 && rest[0] == '\\' && textio.IsDigit(rest[1]):
			part, length = "", 2
			if group := 2 * int(rest[1]-'0'); group < len(match) && match[group] >= 0 {
				part = content[match[group]:match[group+1]]
			}
		}
		a.add(result, part)
		rest = rest[length:]
	}
}
