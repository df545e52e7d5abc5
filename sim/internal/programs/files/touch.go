package files

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

func touch(p *kernel.Process) int {
	c := parse(p, "c,no-create d,t,date= r,reference= m f")
	if len(c.Operands) == 0 {
		return c.FailUsage("[-cm] [-d DATE] [-t DATE] [-r FILE] FILE...")
	}
	modTime := time.Now()
	if c.Has("r") {
		info, err := c.visit(c.Value("r", ""), true)
		if err != nil {
			return c.Fail(1, "can't stat '%s': %v", c.Value("r", ""), err)
		}
		modTime = info.ModTime
	}
	if c.Has("d") {
		var isValid bool
		if modTime, isValid = parseDate(c.Value("d", ""), time.Now().UTC()); !isValid {
			return c.Fail(1, "invalid date '%s'", c.Value("d", ""))
		}
	}
	for _, name := range c.Operands {
		if err := c.touchFile(name, modTime); err != nil {
			c.report("%s: %v", name, err)
		}
	}
	return c.status()
}

func (c *command) touchFile(name string, modTime time.Time) error {
	if _, err := c.visit(name, true); errors.Is(err, memfs.ErrNotExist) {
		if c.Has("c") {
			return nil
		}
		file, err := c.OpenFile(name, memfs.WriteOnly|memfs.Create, 0o666)
		if err != nil {
			return err
		}
		_ = file.Close()
	}
	return c.SetModTime(name, modTime)
}

// parseDate parses the forms of a date that busybox knows. A year or a day that is left out is the current one.
func parseDate(text string, now time.Time) (t time.Time, isValid bool) {
	if number, found := strings.CutPrefix(text, "@"); found {
		seconds, err := strconv.ParseInt(number, 10, 40)
		return time.Unix(seconds, 0), err == nil
	}
	year, day := now.Format("2006"), now.Format("20060102")
	forms := []struct{ prefix, layout string }{
		{"", "2006-1-2"},
		{"", "2006-1-2 15"},
		{"", "2006-1-2 15:4"},
		{"", "2006-1-2 15:4:5"},
		{"", "2006-1-2 15:4:5 -0700"},
		{"", "2006.1.2-15:4"},
		{"", "2006.1.2-15:4:5"},
		{"", "Jan 2 15:4:5 2006"},
		{"", "200601021504"},
		{"", "200601021504.05"},
		{"", "0601021504"},
		{"", "0601021504.05"},
		{year, "200601021504"},
		{year, "200601021504.05"},
		{day + " ", "20060102 15:4"},
		{day + " ", "20060102 15:4:5"},
		{day, "200601021504"},
	}
	for _, form := range forms {
		if t, err := time.ParseInLocation(form.layout, form.prefix+text, time.UTC); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}
