package shell

import (
	"bufio"
	"cmp"
	"errors"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/accounts"
	"github.com/orrery-k8s/orrery/sim/internal/programs/lineedit"
)

// promptSignals do not end an interactive shell.
var promptSignals = []kernel.Signal{kernel.SIGINT, kernel.SIGQUIT, kernel.SIGTERM}

// runStandardInput is sh without a script. On a terminal it is interactive.
func (s *shell) runStandardInput() {
	s.options[optionStdin] = true
	if s.options[optionInteractive] || (s.p.Stdin.Terminal() != nil && s.p.Stderr.Terminal() != nil) {
		s.runInteractively()
		return
	}
	s.readProfiles()
	in := &input{line: 1, nextLine: s.readCommandLine}
	if s.dialect != bash {
		// ash and dash read ahead, so the commands of a script cannot read its next lines.
		buffered := bufio.NewReaderSize(s.p.Stdin, byDialect(s, 1<<10, 8<<10, 0))
		in.nextLine = func(bool) string {
			var line []byte
			for err := bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull) && len(line) <= maxCommandBytes; {
				var part []byte
				part, err = buffered.ReadSlice('\n')
				line = append(line, part...)
			}
			return string(line)
		}
	}
	s.runInput(in)
}

// readCommandLine reads a line of the standard input, and nothing beyond it.
func (s *shell) readCommandLine(bool) string {
	line, _, err := s.readLine(s.p.Context(), lineReader{file: s.p.Stdin, delimiter: '\n', limit: math.MaxInt})
	if err != nil {
		return string(line)
	}
	return string(line) + "\n"
}

// runInteractively prompts for commands until the user leaves. An error ends only the command that has it.
//
// The shell and its foreground commands form the process group that gets Ctrl-C. Each background job has another.
func (s *shell) runInteractively() {
	s.interactive, s.options[optionInteractive], s.options[optionMonitor] = true, true, true
	s.isPrompting = true
	s.editor = lineedit.Editor{Process: s.p, Complete: s.complete}
	s.p.Notify(s.signals, promptSignals...)
	terminal, outerGroup := s.p.Stdin.Terminal(), 0
	if terminal != nil {
		s.p.LeadNewGroup()
		outerGroup = terminal.SetForeground(s.p.PID)
	}
	if _, isSet := s.lookup("PS1"); !isSet {
		s.assign("PS1", `\u@\h:\w\$ `)
	}
	s.readProfiles()

	in := &input{line: 1, nextLine: s.promptForLine}
	for s.jump != jumpExit {
		s.jump = noJump
		s.p.ForgetNotSimulated()
		s.reportFinishedJobs()
		if !s.runNextCommand(in) && s.jump == noJump {
			s.p.Eprintf("%s", byDialect(s, "\n", "\n", ""))
			break
		}
	}
	if s.dialect == bash {
		s.p.Eprintf("exit\n")
	}
	if terminal != nil {
		terminal.SetForeground(outerGroup)
	}
}

func (s *shell) promptForLine(continuesCommand bool) string {
	name := "PS1"
	if continuesCommand {
		name = "PS2"
	}
	s.takeInterrupt()
	s.runPendingTraps()
	if s.jump != noJump {
		return ""
	}
	prompt := s.expandPrompt(s.get(name))
	s.jump = noJump
	terminal := s.p.Stdin.Terminal()
	if terminal == nil {
		s.p.Eprintf("%s", prompt)
		return s.readCommandLine(continuesCommand)
	}
	terminal.SetForeground(s.p.PID)
	line, err := s.editor.ReadLine(prompt)
	if errors.Is(err, lineedit.ErrInterrupted) {
		s.status, s.jump = kernel.SIGINT.ExitCode(), jumpError
	}
	if err != nil {
		return ""
	}
	return line + "\n"
}

// expandPrompt replaces variables, and \w, \u, \h and the like.
func (s *shell) expandPrompt(prompt string) string {
	if s.dialect != dash {
		prompt = strings.ReplaceAll(prompt, `\$`, `\\\$`) // so that it is still there afterward
	}
	prompt = s.expandText(prompt)
	if s.dialect == dash || len(prompt) > maxPromptBytes {
		return prompt
	}
	dir, home := s.workingDirectory(), s.get("HOME")
	if len(home) > 1 && strings.HasPrefix(dir+"/", home+"/") {
		dir = "~" + dir[len(home):]
	}
	account, _ := accounts.Read(s.p).LookupUID(s.p.User.UID)
	user := cmp.Or(account.Name, "I have no name!")
	host, _, _ := strings.Cut(s.p.Container.Hostname, ".")
	s.hold(len(prompt) * (len(dir) + len(user)))
	return strings.NewReplacer(
		`\w`, dir, `\W`, path.Base(dir), `\u`, user, `\h`, host, `\H`, s.p.Container.Hostname, `\$`, s.promptSign(),
		`\t`, time.Now().UTC().Format(time.TimeOnly), `\s`, s.p.Name(),
		`\n`, "\n", `\e`, "\x1b", `\033`, "\x1b", `\a`, "\a", `\[`, "", `\]`, "", `\\`, `\`,
	).Replace(prompt)
}

func (s *shell) promptSign() string {
	if s.p.User.UID == 0 {
		return "#"
	}
	return "$"
}

// readProfiles runs the files with which a login shell or an interactive one is set up.
func (s *shell) readProfiles() {
	var files []string
	if s.options[optionLogin] {
		files = append(files, "/etc/profile", s.get("HOME")+"/.profile")
	}
	if s.interactive && !s.options[optionNoRC] {
		files = append(files, byDialect(s, s.get("ENV"), s.get("ENV"), s.get("HOME")+"/.bashrc"))
	}
	for _, file := range files {
		if info, err := s.p.Stat(file); err == nil && info.Mode.IsRegular() && s.jump == noJump {
			s.dot([]string{".", file})
		}
	}
}

func (s *shell) reportFinishedJobs() {
	for _, j := range slices.Clone(s.jobs) {
		if j.isDone() {
			s.p.Eprintf("%s", s.describeJob(j, false))
			s.forget(j)
		}
	}
}

func (s *shell) history(args []string) int {
	lines := s.editor.History
	first := 0
	if len(args) > 1 && s.dialect == bash {
		count, err := strconv.Atoi(args[1])
		if err != nil || count < 0 {
			return s.notSimulated("history %s", args[1])
		}
		first = max(len(lines)-count, 0)
	}
	for i := first; i < len(lines); i++ {
		s.p.Printf(byDialect(s, "%4d %s\n", "", "%5d  %s\n"), i+byDialect(s, 0, 0, 1), lines[i])
	}
	return 0
}
