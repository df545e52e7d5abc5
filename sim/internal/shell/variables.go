package shell

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"mvdan.cc/sh/v3/syntax"
)

// A variable can have attributes without being set, as after "export NAME". The zero value is one that does not exist.
type variable struct {
	value      string
	array      *array // only in bash
	isSet      bool
	isExported bool
	isReadOnly bool
	isInteger  bool
}

func (v variable) size(name string) int {
	switch {
	case v == variable{}:
		return 0
	case v.array != nil:
		return bytesPerEntry + len(name) + v.array.size
	}
	return bytesPerEntry + len(name) + len(v.value)
}

const defaultIFS = " \t\n"

// importEnvironment sets the variables that a shell starts with.
func (s *shell) importEnvironment() {
	defaults := map[string]string{
		"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
		"PS1":  byDialect(s, `\w \$ `, s.promptSign()+" ", ""),
		"PS2":  "> ",
		"PS4":  "+ ",
	}
	if s.dialect != dash {
		defaults["HOSTNAME"] = s.p.Container.Hostname
	}
	if s.dialect == bash {
		delete(defaults, "PS1")
		s.setArray("BASH_VERSINFO", []string{"5", "2", "15", "1", "release"})
		defaults["BASH"], defaults["BASH_VERSION"], defaults["OSTYPE"] = "/bin/bash", "5.2.15(1)-release", "linux-gnu"
		defaults["UID"], defaults["EUID"] = strconv.Itoa(int(s.p.User.UID)), strconv.Itoa(int(s.p.User.UID))
	}
	for name, value := range defaults {
		s.assign(name, value)
	}
	for _, entry := range s.p.Env {
		// A name such as "log.level" cannot be used in a script. Only bash passes it on to programs.
		if name, value, ok := strings.Cut(entry, "="); ok && (s.dialect == bash || syntax.ValidName(name)) {
			s.export(name, value)
		}
	}
	s.assign("IFS", defaultIFS)
	s.assign("OPTIND", "1")
	s.assign("PPID", strconv.Itoa(s.p.ParentPID))
	if s.dialect != dash {
		level, _ := strconv.Atoi(s.get("SHLVL"))
		s.export("SHLVL", strconv.Itoa(level+1))
	}
	s.export("PWD", s.workingDirectory())
}

// lookup returns the value of a variable, and whether it is set.
func (s *shell) lookup(name string) (string, bool) {
	v := s.variables[name]
	switch {
	case v.array != nil:
		value, isSet := v.array.elements["0"]
		return value, isSet
	case name == "SECONDS" && s.dialect == bash:
		return strconv.Itoa(int(time.Since(s.started).Seconds())), true
	case name == "RANDOM" && s.dialect != dash:
		return strconv.Itoa(rand.IntN(1 << 15)), true
	case v.isSet || s.dialect == dash:
		return v.value, v.isSet
	case name == "LINENO":
		return strconv.Itoa(s.line), true
	case name == "FUNCNAME":
		return s.functionName, s.functionName != ""
	case name == "EPOCHSECONDS":
		return strconv.FormatInt(time.Now().Unix(), 10), true
	case name == "EPOCHREALTIME":
		return strconv.FormatFloat(float64(time.Now().UnixMicro())/1e6, 'f', 6, 64), true
	case s.dialect != bash:
	case name == "BASHPID":
		return strconv.Itoa(s.p.PID), true
	case name == "BASH_SOURCE":
		return s.scriptName, s.scriptName != ""
	}
	return "", false
}

func (s *shell) get(name string) string {
	value, _ := s.lookup(name)
	return value
}

// store replaces a variable, even a read-only one.
func (s *shell) store(name string, v variable) {
	s.keep(v.size(name) - s.variables[name].size(name))
	if v == (variable{}) {
		delete(s.variables, name)
		return
	}
	s.variables[name] = v
}

// isWritable reports an error for a read-only variable.
func (s *shell) isWritable(name string) bool {
	if s.variables[name].isReadOnly {
		s.abort(byDialect(s, 2, 2, 1), byDialect(s, "%s: is read only", "%s: is read only", "%s: readonly variable"), name)
	}
	return !s.isFailing()
}

func (s *shell) assign(name, value string) {
	if !s.isWritable(name) {
		return
	}
	v := s.variables[name]
	if v.isInteger {
		value = strconv.FormatInt(s.evaluateText(value), 10)
	}
	switch {
	case v.array != nil:
		s.setElement(name, "0", value)
		return
	case name == "SECONDS":
		seconds, _ := strconv.Atoi(value)
		s.started = time.Now().Add(-time.Duration(seconds) * time.Second)
	case name == "OPTIND":
		s.getoptsAt = getoptsPosition{}
	}
	v.value, v.isSet = strings.Clone(value), true // a copy, so that it does not keep a longer string in memory
	v.isExported = v.isExported || s.options[optionAllExport]
	s.store(name, v)
}

func (s *shell) export(name, value string) {
	s.assign(name, value)
	v := s.variables[name]
	v.isExported = true
	s.store(name, v)
}

// assignAll carries out assignments. It returns them as "set -x" prints them.
func (s *shell) assignAll(assignments []*syntax.Assign) []string {
	var traced []string
	for _, assignment := range assignments {
		name := assignment.Name.Value
		if assignment.Array != nil || assignment.Index != nil {
			s.assignArray(assignment)
			continue
		}
		value := s.expandAssignedValue(assignment.Value)
		if assignment.Append {
			value = s.appended(name, value)
		}
		s.assign(name, value)
		if s.options[optionTrace] {
			traced = append(traced, name+"="+byDialect(s, s.quoteIfNeeded, strings.Clone, s.quoteIfNeeded)(value))
		}
	}
	return traced
}

// appended returns the new value for bash's NAME+=suffix.
func (s *shell) appended(name, suffix string) string {
	s.hold(len(s.get(name)))
	if s.variables[name].isInteger {
		return s.get(name) + "+(" + suffix + ")"
	}
	return s.get(name) + suffix
}

// hide prepares for the assignments in front of a command, which are exported and last only as long as it runs. It
// returns the variables as they were.
func (s *shell) hide(assignments []*syntax.Assign, command string) map[string]variable {
	if len(assignments) == 0 || (s.isSpecialBuiltin(command) && command != "exec") {
		return nil
	}
	hidden := map[string]variable{}
	for _, assignment := range assignments {
		name := assignment.Name.Value
		s.hideIn(hidden, name)
		v := s.variables[name]
		v.isExported, v.array = true, nil
		s.store(name, v)
	}
	return hidden
}

// hideIn saves a variable in a scope, unless it is there already. It reports whether it has done so.
func (s *shell) hideIn(scope map[string]variable, name string) bool {
	if _, found := scope[name]; found {
		return false
	}
	scope[name] = s.variables[name]
	s.keep(bytesPerEntry + scope[name].size(name))
	return true
}

// unhide brings back the variables that were saved in a scope.
func (s *shell) unhide(scope map[string]variable) {
	for name, v := range scope {
		s.keep(-bytesPerEntry - v.size(name))
		s.store(name, v)
	}
}

// environment returns the exported variables, each as NAME=value.
func (s *shell) environment() []string {
	names := slices.SortedFunc(maps.Keys(s.variables), func(a, b string) int {
		return cmp.Or(bucketOf(a)-bucketOf(b), strings.Compare(a, b))
	})
	s.p.Work(time.Duration(len(names)) * stepCost)
	environment := []string{}
	for _, name := range names {
		if v := s.variables[name]; v.isExported && v.isSet && v.array == nil {
			s.hold(len(name) + len(v.value))
			environment = append(environment, name+"="+v.value)
		}
	}
	return environment
}

// bucketOf returns a name's place in the hash table of ash and dash, which decides the order in which env prints.
func bucketOf(name string) int {
	sum := 0
	for i := range len(name) {
		sum += int(name[i])
		if i == 0 {
			sum *= 17
		}
	}
	return sum % 39
}
