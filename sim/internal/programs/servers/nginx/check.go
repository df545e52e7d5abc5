package nginx

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/programs/servers/daemon"
)

func invalidParameter(text string) error { return fmt.Errorf("invalid parameter %q", text) }

func (d *directive) notSimulated() error {
	return notSimulatedError{fmt.Sprintf("%q", d.name+" "+strings.Join(d.args, " "))}
}

func checkHTTP(l *loader, d *directive) error {
	l.http = d
	return nil
}

func checkFlag(_ *loader, d *directive) error {
	if d.args[0] != "on" && d.args[0] != "off" {
		return fmt.Errorf(`invalid value %q in %q directive, it must be "on" or "off"`, d.args[0], d.name)
	}
	return nil
}

func checkSize(_ *loader, d *directive) error {
	if parseSize(d.args[0]) < 0 {
		return fmt.Errorf("%q directive invalid value", d.name)
	}
	return nil
}

// parseSize parses a size such as "10m". It returns -1 for any other text.
func parseSize(text string) int64 {
	return parseWithUnit(strings.ToLower(text), map[string]int64{"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30})
}

func checkTime(_ *loader, d *directive) error {
	if parseTime(d.args[0]) >= 0 {
		return nil
	}
	if _, err := time.ParseDuration(d.args[0]); err == nil {
		return d.notSimulated()
	}
	return fmt.Errorf("%q directive invalid value", d.name)
}

// parseTime parses a time such as "30s". It returns a negative one for any other text.
func parseTime(text string) time.Duration {
	const second, day = 1000, 24 * 3600 * 1000
	units := map[string]int64{
		"ms": 1, "": second, "s": second, "m": 60 * second, "h": 3600 * second, "d": day, "w": 7 * day, "M": 30 * day, "y": 365 * day,
	}
	return time.Duration(min(parseWithUnit(text, units), 100*units["y"])) * time.Millisecond
}

func parseWithUnit(text string, units map[string]int64) int64 {
	unit := strings.TrimLeft(text, "0123456789")
	number, err := strconv.ParseInt(strings.TrimSuffix(text, unit), 10, 32)
	if err != nil || units[unit] == 0 {
		return -1
	}
	return number * units[unit]
}

func checkExpires(_ *loader, d *directive) error {
	if len(d.args) > 1 || (parseTime(d.args[0]) < 0 && !slices.Contains([]string{"off", "max", "epoch", "-1"}, d.args[0])) {
		return d.notSimulated()
	}
	return nil
}

func checkUser(l *loader, d *directive) error {
	if l.process.User.UID != 0 {
		const warning = `the "user" directive makes sense only if the master process runs with super-user privileges, ignored`
		logAtStart(l.process, "warn", d.locate(errors.New(warning)).Error())
		return nil
	}
	var found bool
	if l.worker, found = daemon.LookupUser(l.process, d.args[0]); !found {
		return fmt.Errorf("getpwnam(%q) failed", d.args[0])
	}
	return nil
}

func checkRoot(_ *loader, d *directive) error {
	for _, other := range []string{"root", "alias"} {
		if len(d.parent.own(other)) > 0 {
			return fmt.Errorf("%q directive is duplicate, %q directive was specified earlier", d.name, other)
		}
	}
	return nil
}

func checkErrorLog(l *loader, d *directive) error {
	if len(d.args) == 2 && severity(d.args[1]) < 0 {
		return fmt.Errorf("invalid log level %q", d.args[1])
	}
	return l.addLog(d)
}

func checkAccessLog(l *loader, d *directive) error {
	if d.args[0] == "off" {
		return nil
	}
	if len(d.args) > 1 && l.logFormat(d.args[1]) == nil {
		return fmt.Errorf("unknown log format %q", d.args[1])
	}
	for _, option := range d.args[min(2, len(d.args)):] {
		if isListed(option, "", "if= gzip") {
			return d.notSimulated()
		}
		if !isListed(option, "", "buffer= flush=") {
			return invalidParameter(option)
		}
	}
	return l.addLog(d)
}

func (l *loader) addLog(d *directive) error {
	if strings.Contains(d.args[0], "$") || isListed(d.args[0], "", "syslog: memory:") {
		return d.notSimulated()
	}
	l.logs = append(l.logs, logPath(d))
	return nil
}

// checkLocation also gives each location two arguments: its modifier, which may be empty, and its path or pattern.
func checkLocation(l *loader, d *directive) error {
	if len(d.args) == 1 {
		rest := strings.TrimLeft(d.args[0], "=~*")
		d.args = []string{strings.TrimSuffix(d.args[0], rest), rest}
	}
	switch modifier := d.args[0]; modifier {
	case "~":
		return l.compile(d, d.args[1])
	case "~*":
		return l.compile(d, "(?i)"+d.args[1])
	case "", "=", "^~":
		for _, other := range d.parent.own("location") {
			if other.pattern == nil && other.args[1] == d.args[1] && (other.args[0] == "=") == (modifier == "=") {
				return fmt.Errorf("duplicate location %q", d.args[1])
			}
		}
		return nil
	}
	return fmt.Errorf("invalid location modifier %q", d.args[0])
}

// compile compiles a directive's regular expression. Go's syntax is nearly that of PCRE, which nginx uses.
func (l *loader) compile(d *directive, pattern string) error {
	var err error
	d.pattern, d.patternSize, err = compilePattern(pattern)
	var failure *syntax.Error
	if errors.As(err, &failure) && failure.Code == syntax.ErrMissingParen {
		return fmt.Errorf("pcre2_compile() failed: missing closing parenthesis in %q", pattern)
	}
	if err != nil {
		return d.notSimulated()
	}
	l.hold(200 * d.patternSize)
	l.process.Work(time.Duration(d.patternSize) * 10 * time.Microsecond)
	l.defined = append(l.defined, d.pattern.SubexpNames()...)
	return nil
}

// compilePattern also returns the size of a pattern. It rejects one that would take too much memory and time.
func compilePattern(pattern string) (*regexp.Regexp, int, error) {
	const maxLength, maxSize = 512, 8000
	if len(pattern) > maxLength {
		return nil, 0, errors.New("the pattern is too long")
	}
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, 0, err
	}
	size := expandedSize(parsed)
	if size > maxSize {
		return nil, 0, errors.New("the pattern repeats too much")
	}
	compiled, err := regexp.Compile(pattern)
	return compiled, size, err
}

// expandedSize counts the parts of a pattern. Go compiles x{1000} to a thousand copies of x.
func expandedSize(pattern *syntax.Regexp) int {
	size := 1 + len(pattern.Rune)
	for _, part := range pattern.Sub {
		size += expandedSize(part)
	}
	return size * max(1, pattern.Min, pattern.Max)
}

func checkRewrite(l *loader, d *directive) error {
	if len(d.args) == 3 && !isListed(d.args[2], "last break redirect permanent", "") {
		return invalidParameter(d.args[2])
	}
	return l.compile(d, d.args[0])
}

func checkSet(l *loader, d *directive) error {
	name, isVariable := strings.CutPrefix(d.args[0], "$")
	if !isVariable {
		return fmt.Errorf("invalid variable name %q", name)
	}
	if name == "args" {
		return d.notSimulated()
	}
	l.defined = append(l.defined, name)
	return nil
}

func isURL(text string) bool { return isListed(text, "", "http:// https:// $scheme") }

// checkReturn also adds the status to "return URL".
func checkReturn(_ *loader, d *directive) error {
	if len(d.args) == 1 && isURL(d.args[0]) {
		d.args = []string{"302", d.args[0]}
	}
	status, err := strconv.Atoi(d.args[0])
	if err != nil || status < 0 || status > 999 {
		return fmt.Errorf("invalid return code %q", d.args[0])
	}
	if status < 200 {
		return d.notSimulated()
	}
	return nil
}

func checkAccessRule(_ *loader, d *directive) error {
	if _, isValid := parseAddresses(d.args[0]); !isValid {
		return invalidParameter(d.args[0])
	}
	return nil
}

// parseAddresses parses "all", an address or a subnet.
func parseAddresses(text string) (netip.Prefix, bool) {
	if text == "all" {
		text = "0.0.0.0/0"
	}
	if address, err := netip.ParseAddr(text); err == nil {
		return netip.PrefixFrom(address, address.BitLen()), true
	}
	subnet, err := netip.ParsePrefix(text)
	return subnet, err == nil
}

func checkAddHeader(_ *loader, d *directive) error {
	if len(d.args) == 3 && d.args[2] != "always" {
		return invalidParameter(d.args[2])
	}
	return nil
}

func checkErrorPage(_ *loader, d *directive) error {
	for _, text := range d.args[:len(d.args)-1] {
		number, isReplacement := strings.CutPrefix(text, "=")
		status, err := strconv.Atoi(number)
		switch {
		case text == "=":
		case err != nil || (isReplacement && (status < 200 || status > 999)):
			return fmt.Errorf("invalid value %q", text)
		case !isReplacement && (status < 300 || status > 599):
			return fmt.Errorf("value %q must be between 300 and 599", text)
		}
	}
	return nil
}

// checkReferences checks the variables and the upstream of a directive. Both may be defined further down.
func (l *loader) checkReferences(d *directive) error {
	switch d.name {
	case "upstream":
		if len(d.upstream.servers) == 0 {
			return d.locate(errors.New("no servers are inside upstream"))
		}
	case "rewrite":
		return l.checkVariables(d.args[1:])
	case "proxy_pass":
		if !strings.Contains(d.args[0], "$") {
			return l.findUpstream(d)
		}
		return l.checkVariables(d.args)
	case "root", "alias", "index", "try_files", "return", "set", "add_header", "error_page", "proxy_set_header", "log_format":
		return l.checkVariables(d.args)
	}
	return nil
}
