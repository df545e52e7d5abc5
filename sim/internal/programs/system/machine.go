package system

import (
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
)

// These programs describe the node, and not the container. So nproc and free ignore a container's limits, as the real
// ones do.

func uname(p *kernel.Process) int {
	line := getopt.Parse(p, "a,all s,kernel-name n,nodename r,kernel-release v,kernel-version m,machine p i o,operating-system")
	if len(line.Operands) > 0 {
		return p.FailUsage("[-amnrspvio]")
	}
	fields := []struct{ flag, value string }{
		{"s", "Linux"}, {"n", p.Container.Hostname}, {"r", kernel.Release}, {"v", "#1 SMP"}, {"m", kernel.Architecture()},
		{"p", "unknown"}, {"i", "unknown"}, {"o", "GNU/Linux"},
	}
	var words []string
	for _, field := range fields {
		isDefault := len(line.Options) == 0 && field.flag == "s"
		if isDefault || line.Has(field.flag) || (line.Has("a") && field.value != "unknown") {
			words = append(words, field.value)
		}
	}
	p.Print(strings.Join(words, " ") + "\n")
	return 0
}

func arch(p *kernel.Process) int {
	getopt.Parse(p, "")
	p.Print(kernel.Architecture() + "\n")
	return 0
}

func nproc(p *kernel.Process) int {
	text := getopt.Parse(p, "all ignore=").Value("ignore", "0")
	ignored, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return p.Fail(1, "invalid number '%s'", text)
	}
	p.Printf("%d\n", max(p.Container.Node.CPUs()-int(ignored), 1))
	return 0
}

func uptime(p *kernel.Process) int {
	getopt.Parse(p, "")
	node := p.Container.Node
	up := time.Since(node.Booted)
	days, hours, minutes := int(up.Hours())/24, int(up.Hours())%24, int(up.Minutes())%60
	text := fmt.Sprintf("%d min", minutes)
	if hours > 0 {
		text = fmt.Sprintf("%2d:%02d", hours, minutes)
	}
	if days == 1 {
		text = "1 day, " + text
	} else if days > 1 {
		text = fmt.Sprintf("%d days, %s", days, text)
	}
	load := node.LoadAverage()
	now := time.Now().UTC().Format(time.TimeOnly)
	p.Printf(" %s up %s,  0 users,  load average: %.2f, %.2f, %.2f\n", now, text, load[0], load[1], load[2])
	return 0
}

func free(p *kernel.Process) int {
	unit := "k"
	for _, option := range getopt.Parse(p, "b k m g h").Options {
		unit = option.Name
	}
	size := func(bytes int64) string {
		if unit == "h" {
			return humanSize(bytes)
		}
		divisor := int64(1) << (10 * strings.Index("bkmg", unit))
		return fmt.Sprint((bytes + divisor/2) / divisor)
	}
	total, unused := p.Container.Node.Memory, p.Container.Node.FreeMemory()
	p.Printf("       %12s%12s%12s%12s%12s%12s\n", "total", "used", "free", "shared", "buff/cache", "available")
	p.Printf("Mem:   %12s%12s%12s%12d%12d%12s\n", size(total), size(total-unused), size(unused), 0, 0, size(unused))
	p.Printf("Swap:  %12d%12d%12d\n", 0, 0, 0)
	return 0
}

func humanSize(bytes int64) string {
	size, unit := float64(bytes)/1024, 0
	for ; size >= 1024 && unit < 3; unit++ {
		size /= 1024
	}
	return fmt.Sprintf("%.1f%c", size, "KMGT"[unit])
}

// sysctl reads and writes the files in /proc/sys.
func sysctl(p *kernel.Process) int {
	line := getopt.Parse(p, "n w")
	if len(line.Operands) == 0 {
		return p.FailUsage("[-n] [-w] KEY[=VALUE]...")
	}
	code := 0
	for _, operand := range line.Operands {
		key, value, isWrite := strings.Cut(operand, "=")
		key = strings.ReplaceAll(key, "/", ".")
		file := path.Join("/proc/sys", strings.ReplaceAll(key, ".", "/"))
		var content []byte
		var err error
		if isWrite {
			err = p.WriteFile(file, []byte(value))
		} else {
			content, err = p.ReadFile(file)
		}
		switch {
		case errors.Is(err, kernel.ErrNotSimulated):
			return kernel.ExitNotSimulated
		case err != nil && isWrite:
			code = p.Fail(1, "error setting key '%s': %v", key, err)
		case err != nil || line.Has("w"):
			return p.NotSimulated("sysctl %s", strings.Join(p.Args[1:], " "))
		case line.Has("n"):
			p.Print(string(content))
		default:
			p.Printf("%s = %s", key, content)
		}
	}
	return code
}

func uuidgen(p *kernel.Process) int {
	getopt.Parse(p, "r,random")
	id, err := p.ReadFile("/proc/sys/kernel/random/uuid")
	if err != nil {
		return p.Fail(1, "%v", err)
	}
	p.Print(string(id))
	return 0
}
