package system

import (
	"strconv"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
)

// forever is longer than any process runs, and short enough that two such durations can be added.
const forever = 100 * 365 * 24 * time.Hour

func sleep(p *kernel.Process) int {
	if len(p.Args) == 1 {
		return p.FailUsage("[N]...")
	}
	var total time.Duration
	for _, arg := range p.Args[1:] {
		length, isValid := parseDuration(arg)
		if !isValid {
			return p.Fail(1, "invalid number '%s'", arg)
		}
		total = min(total+length, forever)
	}
	p.Sleep(total)
	return 0
}

func usleep(p *kernel.Process) int {
	if len(p.Args) == 1 {
		return p.FailUsage("N")
	}
	microseconds, err := strconv.ParseUint(p.Args[1], 10, 32)
	if err != nil {
		return p.Fail(1, "invalid number '%s'", p.Args[1])
	}
	p.Sleep(time.Duration(microseconds) * time.Microsecond)
	return 0
}

// parseDuration parses a number of seconds, such as "0.5" or "infinity". It may have the unit s, m, h or d.
func parseDuration(text string) (time.Duration, bool) {
	if text == "inf" || text == "infinity" {
		return forever, true
	}
	unit := time.Second
	units := map[string]time.Duration{"s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour}
	number := strings.TrimRight(text, "smhd")
	if suffix := text[len(number):]; suffix != "" {
		unit = units[suffix]
	}
	count, err := strconv.ParseFloat(number, 64)
	if err != nil || unit == 0 || strings.Trim(number, "0123456789.") != "" {
		return 0, false
	}
	return time.Duration(min(count*float64(unit), float64(forever))), true
}

// pause is the program of a pod's sandbox. It does nothing, and so keeps the pod's namespaces alive.
func pause(p *kernel.Process) int {
	signal := p.WaitForSignal(kernel.SIGTERM, kernel.SIGINT)
	name := "Terminated"
	if signal == kernel.SIGINT {
		name = "Interrupt"
	}
	p.Eprintf("Shutting down, got signal: %s\n", name)
	return 0
}
