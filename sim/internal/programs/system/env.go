package system

import (
	"slices"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
)

func env(p *kernel.Process) int {
	line := getopt.Parse(p, "+i,ignore-environment 0,null u,unset=")
	args := line.Operands
	if len(args) > 0 && args[0] == "-" {
		p.Env, args = []string{}, args[1:]
	}
	if line.Has("i") {
		p.Env = []string{}
	}
	for _, name := range line.Values("u") {
		p.Env = slices.DeleteFunc(p.Env, func(variable string) bool { return strings.HasPrefix(variable, name+"=") })
	}
	for len(args) > 0 && strings.Contains(args[0], "=") {
		name, value, _ := strings.Cut(args[0], "=")
		setEnv(p, name, value)
		args = args[1:]
	}
	if len(args) > 0 {
		return execute(p, args)
	}
	end := "\n"
	if line.Has("0") {
		end = "\x00"
	}
	for _, variable := range p.Env {
		p.Print(variable + end)
	}
	return 0
}

// setEnv sets an environment variable. One that exists keeps its position.
func setEnv(p *kernel.Process, name, value string) {
	p.Work(kernel.StatementCost)
	i := slices.IndexFunc(p.Env, func(variable string) bool { return strings.HasPrefix(variable, name+"=") })
	if i < 0 {
		p.Env = append(p.Env, name+"="+value)
		return
	}
	p.Env[i] = name + "=" + value
}

// printenv prints the named variables, or else all. It fails if one is not set.
func printenv(p *kernel.Process) int {
	names := getopt.Parse(p, "").Operands
	if len(names) == 0 {
		return env(p)
	}
	code := 0
	for _, name := range names {
		if value, isSet := p.LookupEnv(name); isSet {
			p.Print(value + "\n")
		} else {
			code = 1
		}
	}
	return code
}
