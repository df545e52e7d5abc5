package system

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/accounts"
	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
)

// listProcesses returns the processes that a program can see.
func listProcesses(p *kernel.Process) []kernel.ProcessInfo {
	if p.Container.HostPID {
		p.Exit(p.NotSimulated("listing the node's processes (hostPID)"))
	}
	processes := p.Container.Processes()
	for i, process := range processes {
		p.Work(kernel.StatementCost + time.Duration(len(process.Args))*time.Microsecond)
		processes[i].IsBusy = process.IsBusy || process.PID == p.PID
	}
	return processes
}

// maxCommandLine is how much of a process's arguments the programs look at.
const maxCommandLine = 2048

// commandLine returns the arguments of a process as one line.
func commandLine(process kernel.ProcessInfo) string {
	var line strings.Builder
	for _, arg := range process.Args {
		if room := maxCommandLine - line.Len(); room > 0 {
			line.WriteString(arg[:min(len(arg), room)] + " ")
		}
	}
	return strings.TrimRight(strings.Map(func(r rune) rune { return max(r, ' ') }, line.String()), " ")
}

func state(process kernel.ProcessInfo) string {
	if process.IsBusy {
		return "R"
	}
	return "S"
}

// A column is one column of ps.
type column struct {
	name, header string
	width        int // negative for text, which is aligned to the left and cut
}

// busyboxColumns are the columns that -o can name.
var busyboxColumns = []column{
	{"user", "USER", -8}, {"group", "GROUP", -8}, {"comm", "COMMAND", -16}, {"args", "COMMAND", -maxCommandLine},
	{"pid", "PID", 5}, {"ppid", "PPID", 5}, {"pgid", "PGID", 5}, {"etime", "ELAPSED", -7}, {"rgroup", "RGROUP", -8},
	{"ruser", "RUSER", -8}, {"time", "TIME", -5}, {"vsz", "VSZ", 4}, {"stat", "STAT", -4}, {"rss", "RSS", 4},
}

// ps is busybox's. It always lists every process, so "ps", "ps aux" and "ps -ef" print the same.
func ps(p *kernel.Process) int {
	if !p.HasBusybox() {
		return procpsPS(p)
	}
	line := getopt.Parse(p, "o= a A d e f l")
	var columns []column
	hasHeader := false
	for spec := range strings.SplitSeq(cmp.Or(strings.Join(line.Values("o"), ","), "pid,user,time,args"), ",") {
		name, header, isRenamed := strings.Cut(spec, "=")
		i := slices.IndexFunc(busyboxColumns, func(c column) bool { return c.name == name })
		if i < 0 || len(columns) > len(busyboxColumns) {
			return p.NotSimulated("ps -o %s", name)
		}
		c := busyboxColumns[i]
		if isRenamed {
			c.header = header
		}
		if isRenamed && header != "" {
			c.width = len(header) * cmp.Compare(c.width, 0)
		}
		hasHeader = hasHeader || c.header != ""
		columns = append(columns, c)
	}

	if hasHeader {
		printRow(p, columns, func(c column) string { return fmt.Sprintf("%-*s", max(c.width, 0), c.header) })
	}
	database := accounts.Read(p)
	for _, process := range listProcesses(p) {
		printRow(p, columns, func(c column) string { return cell(c.name, process, database) })
	}
	return 0
}

func printRow(p *kernel.Process, columns []column, text func(column) string) {
	var cells []string
	for _, c := range columns {
		if c.width < 0 {
			cells = append(cells, fmt.Sprintf("%-*.*s", -c.width, -c.width, text(c)))
		} else {
			cells = append(cells, fmt.Sprintf("%*s", c.width, text(c)))
		}
	}
	p.Work(kernel.StatementCost)
	p.Print(strings.TrimRight(strings.Join(cells, " "), " ") + "\n")
}

func cell(name string, process kernel.ProcessInfo, database accounts.Database) string {
	switch name {
	case "user", "ruser":
		return database.UserName(process.UID)
	case "group", "rgroup":
		return database.GroupName(process.GID)
	case "comm":
		return process.Name
	case "pid":
		return strconv.Itoa(process.PID)
	case "ppid":
		return strconv.Itoa(process.ParentPID)
	case "pgid":
		return strconv.Itoa(process.Group)
	case "etime":
		return shortDuration(time.Since(process.Started))
	case "time":
		return shortDuration(process.CPUTime)
	case "stat":
		return state(process)
	case "vsz", "rss":
		return shortSize(process.Memory)
	}
	return commandLine(process)
}

// shortDuration returns minutes and seconds, or from one hour on, hours and minutes.
func shortDuration(length time.Duration) string {
	seconds := int(length.Seconds())
	if length < time.Hour {
		return fmt.Sprintf("%2d:%02d", seconds/60, seconds%60)
	}
	return fmt.Sprintf("%2dh%02d", seconds/3600, seconds/60%60)
}

// shortSize returns a size in KiB, or with a larger unit if it would need more than four characters.
func shortSize(bytes int64) string {
	switch {
	case bytes < 10000<<10:
		return fmt.Sprint(bytes >> 10)
	case bytes < 1000<<20:
		return fmt.Sprint(bytes>>20, "m")
	}
	return fmt.Sprintf("%.1fg", float64(bytes)/(1<<30))
}

// procpsPS is the ps of images such as Ubuntu, in its two common forms.
func procpsPS(p *kernel.Process) int {
	form := strings.TrimPrefix(strings.TrimRight(strings.Join(p.Args[1:], " "), "w"), "-")
	switch form {
	case "aux":
		p.Print("USER         PID %CPU %MEM    VSZ   RSS TTY      STAT START   TIME COMMAND\n")
	case "ef":
		p.Print("UID          PID    PPID  C STIME TTY          TIME CMD\n")
	default:
		return p.NotSimulated("this image's ps, except as \"ps aux\" and \"ps -ef\"")
	}
	database := accounts.Read(p)
	for _, process := range listProcesses(p) {
		user, start := database.UserName(process.UID), process.Started.UTC().Format("15:04")
		cpu := 100 * process.CPUTime.Seconds() / max(time.Since(process.Started).Seconds(), 1)
		seconds := int(process.CPUTime.Seconds())
		if form == "ef" {
			p.Printf("%-8s %7d %7d %2.0f %s ?        %02d:%02d:%02d %s\n",
				user, process.PID, process.ParentPID, min(cpu, 99), start, seconds/3600, seconds/60%60, seconds%60, commandLine(process))
			continue
		}
		memory, size := 100*float64(process.Memory)/float64(p.Container.Node.Memory), process.Memory>>10
		p.Printf("%-8s %7d %4.1f %4.1f %6d %5d ?        %-4s %s %3d:%02d %s\n",
			user, process.PID, cpu, memory, size, size, state(process), start, seconds/60, seconds%60, commandLine(process))
	}
	return 0
}
