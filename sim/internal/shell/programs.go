package shell

import "github.com/orrery-k8s/orrery/sim/internal/kernel"

// Programs has the package's programs, by name.
var Programs = map[string]kernel.Program{
	"sh":   ash.main,
	"ash":  ash.main,
	"dash": dash.main,
	"bash": bash.main,

	"[":      asProgram((*shell).test),
	"[[":     asProgram((*shell).test),
	"echo":   asProgram((*shell).echo),
	"false":  func(*kernel.Process) int { return 1 },
	"kill":   asProgram((*shell).kill),
	"printf": asProgram((*shell).printf),
	"pwd":    asProgram((*shell).pwd),
	"test":   asProgram((*shell).test),
	"true":   func(*kernel.Process) int { return 0 },
}

// asProgram makes a program of a builtin, for those who start it without a shell.
func asProgram(run builtin) kernel.Program {
	return func(p *kernel.Process) int {
		s := &shell{p: p, dialect: ash, name: p.Name()}
		return s.runBuiltin(run, append([]string{p.Name()}, p.Args[1:]...))
	}
}
