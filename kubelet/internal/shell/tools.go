package shell

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A tool is a program with the usual kind of flags.
type tool struct {
	run    func(*shell, call) int
	valued string // the flags that take a value
}

var tools = map[string]tool{
	"cat": {run: (*shell).cat}, "tee": {run: (*shell).tee}, "grep": {run: (*shell).grep}, "wc": {run: (*shell).wc},
	"head": {(*shell).head, "n"}, "tail": {(*shell).tail, "n"},

	"touch": {run: (*shell).touch}, "mkdir": {(*shell).mkdir, "m"}, "rm": {run: (*shell).rm}, "ls": {run: (*shell).ls},
	"cp": {run: (*shell).cp}, "mv": {run: (*shell).cp},

	"httpd": {(*shell).httpd, "phc"}, "wget": {(*shell).fetch, "OT"}, "curl": {(*shell).fetch, "omH"},

	"id":       {run: (*shell).id},
	"kill":     {(*shell).signal, "s"},
	"pwd":      {run: func(s *shell, _ call) int { return s.print(s.dir + "\n") }},
	"hostname": {run: func(s *shell, _ call) int { return s.print(s.Env["HOSTNAME"] + "\n") }},
	"date":     {run: func(s *shell, _ call) int { return s.print(time.Now().UTC().Format(time.UnixDate) + "\n") }},
}

// A call is a tool's arguments, taken apart.
type call struct {
	name     string
	flags    map[byte]string
	operands []string
}

func parseCall(name string, args []string, valued string) call {
	c := call{name: name, flags: map[byte]string{}}
	for ; len(args) > 0; args = args[1:] {
		letters, flag := strings.CutPrefix(args[0], "-")
		if _, err := strconv.Atoi(letters); flag && err == nil { // "tail -5" is "tail -n 5"
			c.flags['n'], letters = letters, ""
		} else if !flag {
			c.operands, letters = append(c.operands, args[0]), ""
		}
		for ; letters != "" && letters[0] != '-'; letters = letters[1:] { // long ones are passed over
			c.flags[letters[0]] = ""
			if !strings.Contains(valued, letters[:1]) {
				continue
			}
			c.flags[letters[0]] = letters[1:]
			if len(letters) == 1 && len(args) > 1 {
				c.flags[letters[0]], args = args[1], args[1:]
			}
			break
		}
	}
	return c
}

func (c call) has(flag byte) bool {
	_, given := c.flags[flag]
	return given
}

func (c call) number(flag byte, otherwise int) int {
	if n, err := strconv.Atoi(c.flags[flag]); err == nil {
		return n
	}
	return otherwise
}

func (s *shell) id(c call) int {
	if c.has('u') {
		return s.print(fmt.Sprintln(s.User))
	}
	name := func(id int64) string { return map[bool]string{true: "0(root)", false: fmt.Sprint(id)}[id == 0] }
	var groups []string
	for _, group := range s.Groups {
		groups = append(groups, name(group))
	}
	return s.print(fmt.Sprintf("uid=%s gid=%s groups=%s\n", name(s.User), groups[0], strings.Join(groups, ",")))
}

// signal is kill, which knows only SIGTERM for PID 1. Even a real container cannot send that one SIGKILL.
func (s *shell) signal(c call) int {
	another := c.number('n', 15) != 15 || c.has('K') || c.has('U') || c.has('N') // KILL, HUP, QUIT, USR1 or INT
	if slices.Contains(c.operands, "1") && !another && slices.Contains([]string{"", "15", "TERM", "SIGTERM"}, c.flags['s']) {
		s.Terminate()
	}
	return 0
}
