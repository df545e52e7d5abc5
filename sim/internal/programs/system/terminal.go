package system

import (
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
)

func tty(p *kernel.Process) int {
	isSilent := getopt.Parse(p, "s,silent,quiet").Has("s")
	name, code := kernel.TerminalName, 0
	if p.Stdin.Terminal() == nil {
		name, code = "not a tty", 1
	}
	if !isSilent {
		p.Print(name + "\n")
	}
	return code
}

func stty(p *kernel.Process) int {
	terminal := p.Stdin.Terminal()
	if terminal == nil {
		return p.Fail(1, "standard input: Inappropriate ioctl for device")
	}
	switch settings := strings.Join(p.Args[1:], " "); settings {
	case "size":
		columns, rows := terminal.Size()
		p.Printf("%d %d\n", rows, columns)
	case "echo", "-echo", "sane":
		terminal.SetMode(kernel.TerminalMode{NoEcho: settings == "-echo"})
	default:
		return p.NotSimulated("%s", strings.Join(p.Args, " "))
	}
	return 0
}
