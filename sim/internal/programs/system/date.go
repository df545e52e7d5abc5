package system

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
)

func date(p *kernel.Process) int {
	line := getopt.ParseArgs(p, withISOPrecision(p.Args[1:]), "u,utc d,date= s,set= r,reference= R,rfc-2822,rfc-email I,iso-8601=")
	format, operands := dateFormat(p, line)
	zone := time.UTC
	if !line.Has("u") {
		zone = timeZone(p)
	}
	moment := time.Now().In(zone)
	if line.Has("r") {
		info, err := p.Stat(line.Value("r", ""))
		if err != nil {
			return p.Fail(1, "can't stat '%s': %v", line.Value("r", ""), err)
		}
		moment = info.ModTime.In(zone)
	}

	if given := slices.Concat(line.Values("d"), line.Values("s"), operands); len(given) > 0 {
		text := given[len(given)-1]
		var isValid bool
		moment, isValid = parseDate(text, moment)
		// GNU's date also knows words such as "yesterday", and busybox's has more forms that are only numbers.
		if !isValid && (!p.HasBusybox() || (text != "" && strings.Trim(text, "0123456789.:- ") == "")) {
			return p.NotSimulated("the date %q", text)
		}
		if !isValid {
			return p.Fail(1, "invalid date '%s'", text)
		}
	}

	// Containers share the node's clock. So setting it needs a capability that they do not have by default.
	code := 0
	if line.Has("s") || len(operands) > 0 {
		if p.User.Capabilities.Has(kernel.CapSysTime) {
			return p.NotSimulated("setting the clock")
		}
		p.Eprintf("date: can't set date: Operation not permitted\n")
		if !p.HasBusybox() {
			code = 1
		}
	}
	p.Print(strftime(p, format, moment) + "\n")
	return code
}

// withISOPrecision gives -I its default value. It is the only flag whose value is optional.
func withISOPrecision(args []string) []string {
	args = slices.Clone(args)
	for i, arg := range args {
		switch arg {
		case "-I", "-uI":
			args[i] += "date"
		case "--iso-8601":
			args[i] += "=date"
		}
	}
	return args
}

// dateFormat returns the format that a command line asks for, and its other operands.
func dateFormat(p *kernel.Process, line getopt.CommandLine) (string, []string) {
	if i := slices.IndexFunc(line.Operands, func(operand string) bool { return strings.HasPrefix(operand, "+") }); i >= 0 {
		return line.Operands[i][1:], slices.Concat(line.Operands[:i], line.Operands[i+1:])
	}
	if line.Has("R") {
		return "%a, %d %b %Y %T %z", line.Operands
	}
	if !line.Has("I") {
		return "%a %b %e %T %Z %Y", line.Operands
	}
	formats := map[string]string{"date": "%F", "hours": "%FT%H%:z", "minutes": "%FT%R%:z", "seconds": "%FT%T%:z", "ns": "%FT%T,%N%:z"}
	for precision, format := range formats {
		if strings.HasPrefix(precision, cmp.Or(line.Value("I", ""), "date")) {
			return format, line.Operands
		}
	}
	p.Exit(p.FailUsage("[OPTIONS] [+FMT] [[-s] TIME]"))
	return "", nil
}

// timeZone returns the zone that $TZ describes in the POSIX form. "JST-9" is nine hours ahead of UTC.
func timeZone(p *kernel.Process) *time.Location {
	name := p.Getenv("TZ")
	if name == "" || name == "UTC" || name == "Etc/UTC" {
		return time.UTC
	}
	p.Work(10 * kernel.StatementCost)
	match := regexp.MustCompile(`^([A-Za-z]{3,6})([-+]?)([01]?\d)(?::([0-5]\d))?$`).FindStringSubmatch(name)
	if match == nil {
		p.Exit(p.NotSimulated("the time zone %q", name))
	}
	hours, _ := strconv.Atoi(match[3])
	minutes, _ := strconv.Atoi(match[4])
	offset := hours*3600 + minutes*60
	if match[2] != "-" {
		offset = -offset
	}
	return time.FixedZone(match[1], offset)
}

// parseDate parses the value of -d. A time of day without a date is on the same day as now.
func parseDate(text string, now time.Time) (time.Time, bool) {
	zone := now.Location()
	if number, isEpoch := strings.CutPrefix(text, "@"); isEpoch {
		seconds, err := strconv.ParseUint(number, 10, 40)
		return time.Unix(int64(seconds), 0).In(zone), err == nil
	}
	for _, layout := range []string{"15:4", "15:4:5"} {
		if t, err := time.Parse(layout, text); err == nil {
			return time.Date(now.Year(), now.Month(), now.Day(), t.Hour(), t.Minute(), t.Second(), 0, zone), true
		}
	}
	layouts := []string{"2006-1-2", "2006-1-2 15", "2006-1-2 15:4", "2006-1-2 15:4:5", "2006.1.2-15:4", "2006.1.2-15:4:5",
		"2006-1-2 15:4:5 -0700", "200601021504", "200601021504.05", "Jan 2 15:4:5 2006"}
	for _, layout := range layouts {
		if t, err := time.ParseInLocation(layout, text, zone); err == nil {
			return t.In(zone), true
		}
	}
	return now, false
}
