package system

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/accounts"
	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
)

// clearScreen moves a terminal's cursor to the top, and erases everything below it.
const clearScreen = "\x1b[H\x1b[J"

// top is busybox's. Its percentages are of all the node's CPUs, so one busy loop has 25% on a node with four.
func top(p *kernel.Process) int {
	line := getopt.Parse(p, "b n= d=")
	count, err := strconv.ParseUint(line.Value("n", "0"), 10, 31)
	if err != nil {
		return p.Fail(1, "invalid number '%s'", line.Value("n", ""))
	}
	delay, isValid := parseDuration(line.Value("d", "5"))
	if !isValid {
		return p.Fail(1, "invalid number '%s'", line.Value("d", ""))
	}
	restoreTerminal := func() {}
	if terminal := p.Stdin.Terminal(); terminal != nil && !line.Has("b") {
		mode := terminal.SetMode(kernel.TerminalMode{Raw: true})
		restoreTerminal = func() { terminal.SetMode(mode) }
		p.Go(func() {
			waitForQuitKey(p)
			restoreTerminal()
			p.Exit(0)
		})
	}

	previous := takeSnapshot(p)
	p.Sleep(500 * time.Millisecond) // a rate needs two samples
	for round := uint64(1); ; round++ {
		if !line.Has("b") {
			p.Print(clearScreen)
		}
		current := takeSnapshot(p)
		printTop(p, previous, current)
		if round == count {
			restoreTerminal()
			return 0
		}
		previous = current
		p.Sleep(max(delay, 100*time.Millisecond))
	}
}

func waitForQuitKey(p *kernel.Process) {
	key := make([]byte, 1)
	for key[0] != 'q' && key[0] != kernel.KeyCtrlC {
		if _, err := p.Stdin.Read(key); err != nil {
			return
		}
	}
}

// A snapshot is the CPU time that the node and each process have used until some moment.
type snapshot struct {
	at          time.Time
	nodeCPUTime time.Duration
	processes   []kernel.ProcessInfo
}

func takeSnapshot(p *kernel.Process) snapshot {
	return snapshot{time.Now(), p.Container.Node.CPUTime(), listProcesses(p)}
}

func printTop(p *kernel.Process, previous, current snapshot) {
	node := p.Container.Node
	percent := func(used time.Duration) float64 {
		return min(max(100*used.Seconds()/current.at.Sub(previous.at).Seconds()/float64(node.CPUs()), 0), 100)
	}
	used := map[int]time.Duration{}
	for _, process := range current.processes {
		used[process.PID] = process.CPUTime
	}
	for _, process := range previous.processes {
		used[process.PID] -= process.CPUTime
	}
	busy := percent(current.nodeCPUTime - previous.nodeCPUTime)
	load, _ := p.ReadFile("/proc/loadavg")
	p.Hold(-int64(len(load)))

	p.Printf("Mem: %dK used, %dK free, 0K shrd, 0K buff, 0K cached\n", (node.Memory-node.FreeMemory())>>10, node.FreeMemory()>>10)
	p.Printf("CPU: %3.0f%% usr   0%% sys   0%% nic %3.0f%% idle   0%% io   0%% irq   0%% sirq\n", busy, 100-busy)
	p.Printf("Load average: %s\n  PID  PPID USER     STAT   VSZ %%VSZ %%CPU COMMAND\n", strings.TrimSpace(string(load)))
	busiestFirst := func(a, b kernel.ProcessInfo) int { return cmp.Compare(used[b.PID], used[a.PID]) }
	database := accounts.Read(p)
	for _, process := range slices.SortedStableFunc(slices.Values(current.processes), busiestFirst) {
		p.Printf("%5d %5d %-8.8s %-4s %5s %3d%% %3.0f%% %s\n", process.PID, process.ParentPID, database.UserName(process.UID),
			state(process), shortSize(process.Memory), 100*process.Memory/node.Memory, percent(used[process.PID]), commandLine(process))
	}
}

// watch runs a command again and again, each time on a cleared screen.
func watch(p *kernel.Process) int {
	line := getopt.Parse(p, "+n,interval= t,no-title")
	period, isValid := parseDuration(line.Value("n", "2"))
	if !isValid {
		return p.Fail(1, "invalid number '%s'", line.Value("n", ""))
	}
	if len(line.Operands) == 0 {
		return p.FailUsage("[-n SEC] [-t] PROG ARGS")
	}
	command := strings.Join(line.Operands, " ")
	for {
		p.Print(clearScreen)
		if !line.Has("t") {
			columns := 80
			if terminal := p.Stderr.Terminal(); terminal != nil {
				columns, _ = terminal.Size()
			}
			width := max(columns-len(time.DateTime)-1, 0)
			title := "Every " + strconv.FormatFloat(period.Seconds(), 'f', 1, 64) + "s: " + command
			p.Printf("%-*.*s%s\n\n", width, width, title, time.Now().UTC().Format(time.DateTime))
		}
		p.Run(kernel.Command{Args: []string{"/bin/sh", "-c", command}})
		p.Sleep(period)
	}
}
