package system

import (
	"cmp"
	"path"
	"slices"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/accounts"
	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

// su runs a shell as another user. That needs root, with the capabilities SETUID and SETGID.
func su(p *kernel.Process) int {
	line := getopt.Parse(p, "l,login m,p,preserve-environment c,command= s,shell=")
	operands, isLogin := line.Operands, line.Has("l")
	if len(operands) > 0 && operands[0] == "-" {
		operands, isLogin = operands[1:], true
	}
	name := "root"
	if len(operands) > 0 {
		name, operands = operands[0], operands[1:]
	}
	database := accounts.Read(p)
	user, found := database.LookupUser(name)
	switch {
	case p.User.UID != 0 && p.HasBusybox():
		return p.Fail(1, "must be suid to work properly")
	case p.User.UID != 0:
		return p.Fail(1, "Authentication failure") // an image's users have no password
	case !found:
		return p.Fail(1, "unknown user %s", name)
	case !p.User.Capabilities.Has(memfs.CapSetGID):
		return p.Fail(1, "can't set groups: Operation not permitted")
	case user.UID != 0 && !p.User.Capabilities.Has(memfs.CapSetUID):
		return p.Fail(1, "setuid: Operation not permitted")
	}

	p.User.UID, p.User.GID, p.User.Groups = user.UID, user.GID, database.GroupsOf(user)
	if user.UID != 0 {
		p.User.Capabilities = 0 // Linux takes them all from a process that stops being root
	}
	shell := line.Value("s", cmp.Or(user.Shell, "/bin/sh"))
	if isLogin {
		startLoginSession(p, user)
	}
	if isLogin || (!line.Has("m") && user.UID != 0) {
		setEnv(p, "USER", user.Name)
		setEnv(p, "LOGNAME", user.Name)
	}
	if isLogin || !line.Has("m") {
		setEnv(p, "HOME", user.Home)
		setEnv(p, "SHELL", shell)
	}
	if line.Has("c") {
		operands = slices.Concat([]string{"-c", line.Value("c", "")}, operands)
	}
	if file, _ := p.LookPath(path.Base(shell), p.Getenv("PATH")); file == shell {
		shell = path.Base(shell) // which is the name in the shell's messages
	}
	return execute(p, append([]string{shell}, operands...))
}

// startLoginSession goes to the user's home directory, and forgets the environment variables.
func startLoginSession(p *kernel.Process, user accounts.User) {
	if err := p.Chdir(user.Home); err != nil {
		p.Eprintf("su: can't change directory to '%s'\n", user.Home)
		p.Dir = "/"
	}
	terminal, hasTerminal := p.LookupEnv("TERM")
	p.Env = []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}
	if hasTerminal {
		setEnv(p, "TERM", terminal)
	}
}
