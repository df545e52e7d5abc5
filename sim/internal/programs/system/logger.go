package system

import (
	"bufio"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/accounts"
	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
)

// logger sends messages to syslog. No syslog daemon runs in a container, so they are lost, as they really are. Only -s
// makes them visible, on the standard error.
func logger(p *kernel.Process) int {
	line := getopt.Parse(p, "s,stderr t,tag= p,priority=")
	tag := line.Value("t", accounts.Read(p).UserName(p.User.UID))
	log := func(message string) {
		if line.Has("s") && message != "" {
			p.Eprintf("%s: %s\n", tag, message)
		}
	}
	if len(line.Operands) > 0 {
		log(strings.Join(line.Operands, " "))
		return 0
	}
	input := bufio.NewReader(p.Stdin)
	for {
		message, _, err := input.ReadLine()
		if err != nil {
			return 0
		}
		log(string(message))
	}
}
