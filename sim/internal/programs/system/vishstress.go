package system

import (
	"flag"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
)

// vishStress is the program in the images vish/stress and registry.k8s.io/stress. It is written in Go, and has other
// flags than stress. It allocates its memory step by step, and never exits.
func vishStress(p *kernel.Process) int {
	flags := flag.NewFlagSet(p.Args[0], flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	cpus := flags.Int("cpus", 0, "")
	totalText := flags.String("mem-total", "0", "")
	stepText := flags.String("mem-alloc-size", "4Ki", "")
	pause := flags.Duration("mem-alloc-sleep", time.Millisecond, "")
	flags.Bool("logtostderr", false, "")
	if err := flags.Parse(p.Args[1:]); err != nil {
		p.Eprintf("%v\n", err)
		return 2
	}
	total, step := parseQuantity(p, *totalText), max(parseQuantity(p, *stepText), 1)
	log := func(format string, args ...any) {
		p.Eprintf("I%s %7d main.go] %s\n", time.Now().UTC().Format("0102 15:04:05.000000"), p.PID, fmt.Sprintf(format, args...))
	}

	p.Go(func() { // every Go program has a handler for these, and so exits even as PID 1
		p.WaitForSignal(kernel.SIGTERM, kernel.SIGINT)
		p.Exit(2)
	})
	log("Allocating %q memory, in %q chunks, with a %v sleep between allocations", *totalText, *stepText, *pause)
	for range min(*cpus, kernel.MaxProcesses) {
		log("Spawning a thread to consume CPU")
		p.Go(func() { p.Compute(forever) })
	}
	// Short steps are taken together, so that the host's timers fire at most ten times a second.
	interval := max(*pause, time.Microsecond)
	steps := max(100*time.Millisecond/interval, 1)
	for left := total; left > 0; {
		size := int64(min(float64(step)*float64(steps), float64(left)))
		p.Allocate(size)
		left -= size
		p.Sleep(interval * steps)
	}
	log("Allocated %q memory", *totalText)
	p.WaitUntilKilled()
	return 0
}

// parseQuantity parses an amount as Kubernetes writes it, such as "150Mi" or "1G".
func parseQuantity(p *kernel.Process, text string) int64 {
	units := map[string]float64{"": 1, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "Ki": 1 << 10, "Mi": 1 << 20, "Gi": 1 << 30, "Ti": 1 << 40}
	suffix := strings.TrimLeft(text, "0123456789.")
	count, err := strconv.ParseFloat(strings.TrimSuffix(text, suffix), 64)
	if err != nil || units[suffix] == 0 {
		p.Eprintf("panic: cannot parse '%s'\n", text)
		p.Exit(2)
	}
	return int64(min(count*units[suffix], 1<<50))
}
