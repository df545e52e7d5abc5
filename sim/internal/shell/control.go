package shell

import "strings"

// This file has the builtins that decide what runs next.

// exit is exit and return.
func (s *shell) exit(args []string) int {
	if args[0] == "return" && s.dialect == bash && len(s.scopes) == 0 && s.sourcedFiles == 0 {
		return s.complain(2, "can only `return' from a function or sourced script")
	}
	fallback := s.status
	if s.inTrap && args[0] == "exit" {
		fallback = s.statusBeforeTrap
	}
	status := s.numberArgument(args, fallback)
	if s.jump == noJump {
		s.status, s.jump = status&0xff, jumpExit
		if args[0] == "return" {
			s.jump = jumpReturn
		}
	}
	return s.status
}

// leaveLoop is break and continue.
func (s *shell) leaveLoop(args []string) int {
	count := s.numberArgument(args, 1)
	if count < 1 {
		return s.abort(2, "Illegal number: %s", args[1])
	}
	if s.loops > 0 && s.jump == noJump {
		s.loopsToLeave, s.jump = min(count, s.loops), jumpBreak
		if args[0] == "continue" {
			s.jump = jumpContinue
		}
	}
	return 0
}

func (s *shell) shift(args []string) int {
	count := s.numberArgument(args, 1)
	if count > len(s.params) && s.dialect == dash {
		return s.abort(2, "can't shift that many")
	}
	if count < 0 || count > len(s.params) {
		return 1
	}
	s.keep(-sizeOf(s.params[:count]))
	s.params = s.params[count:]
	return 0
}

func (s *shell) exec(args []string) int {
	if len(args) > 1 && args[1] == "--" && s.dialect != dash {
		args = args[1:]
	}
	if len(args) < 2 {
		return 0
	}
	if strings.HasPrefix(args[1], "-") && s.dialect != dash {
		return s.notSimulated("exec %s", args[1])
	}
	s.status, s.jump = s.replaceProcess(args[1:]), jumpExit
	return s.status
}

// dot is "." and source. It runs a file in the current shell.
func (s *shell) dot(args []string) int {
	if len(args) < 2 {
		return 2
	}
	name := s.findSourcedFile(args[1])
	content, err := s.p.ReadFile(name)
	switch {
	case s.dialect != bash && !strings.Contains(name, "/"):
		s.p.Hold(-int64(len(content)))
		return s.abort(2, "%s: not found", name)
	case err != nil && s.dialect == bash:
		s.builtinName = ""
		return s.complain(1, "%s: %v", name, err)
	case err != nil:
		return s.abort(2, "%s", s.describeOpenError(name, err))
	}
	params, scriptName := s.params, s.scriptName
	if len(args) > 2 && s.dialect != dash {
		s.setParams(args[2:])
	}
	s.scriptName, s.builtinName, s.status = name, "", 0
	s.sourcedFiles++
	s.runInput(textInput(string(content), 1))
	s.sourcedFiles--
	if s.jump == jumpReturn {
		s.jump = noJump
	}
	if len(args) > 2 {
		s.setParams(params)
	}
	s.scriptName = scriptName
	s.p.Hold(-int64(len(content)))
	return s.status
}

func (s *shell) findSourcedFile(name string) string {
	if strings.Contains(name, "/") {
		return name
	}
	for dir := range strings.SplitSeq(s.get("PATH"), ":") {
		s.work(1000)
		if info, err := s.p.Stat(dir + "/" + name); err == nil && info.Mode.IsRegular() {
			return dir + "/" + name
		}
	}
	return name
}

func (s *shell) let(args []string) int {
	if len(args) < 2 {
		return s.abort(2, "expression expected")
	}
	var value int64
	for _, expression := range args[1:] {
		value = s.evaluateText(expression)
	}
	return exitCodeFor(value != 0)
}
