package system

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
)

// strftime formats a time as the C function does. Each conversion is "%", an optional modifier, and a letter.
func strftime(p *kernel.Process, format string, t time.Time) string {
	isUserFormat := slices.Contains(p.Args, "+"+format)
	var result strings.Builder
	for {
		literal, rest, hasConversion := strings.Cut(format, "%")
		result.WriteString(literal)
		if !hasConversion {
			return result.String()
		}
		if rest == "" {
			return result.String() + "%"
		}
		p.Work(kernel.StatementCost / 10)
		end := min(len(rest)-len(strings.TrimLeft(rest, "-_^:0123456789")), len(rest)-1)
		text, isKnown := convertTime(rest[:end], rest[end], t)
		// Most builds of busybox lack %N and %:z. They print them as they are, or print nothing.
		isGNUOnly := rest[end] == 'N' || rest[:end] == ":"
		if !isKnown || (isGNUOnly && isUserFormat && p.HasBusybox()) {
			p.Exit(p.NotSimulated("date +%%%s", rest[:end+1]))
		}
		result.WriteString(text)
		format = rest[end+1:]
	}
}

func convertTime(modifier string, letter byte, t time.Time) (string, bool) {
	if letter == 'N' {
		digits, err := strconv.Atoi(modifier)
		if modifier == "" {
			digits, err = 9, nil
		}
		if err != nil || digits < 1 || digits > 9 {
			return "", false
		}
		return fmt.Sprintf("%09d", t.Nanosecond())[:digits], true
	}
	if letter == 'z' && modifier == ":" {
		return t.Format("-07:00"), true
	}
	if number, format := timeNumber(letter, t); format != "" {
		switch modifier {
		case "-":
			format = "%d"
		case "_":
			format = strings.Replace(format, "0", "", 1)
		}
		return fmt.Sprintf(format, number), modifier == "" || modifier == "-" || modifier == "_"
	}
	text := timeText(letter, t)
	if modifier == "^" {
		return strings.ToUpper(text), text != ""
	}
	return text, text != "" && modifier == ""
}

// timeNumber returns the value and the format of a conversion that gives a number. For any other, the format is empty.
func timeNumber(letter byte, t time.Time) (int, string) {
	isoYear, isoWeek := t.ISOWeek()
	weekday, daysSinceMonday := int(t.Weekday()), (int(t.Weekday())+6)%7
	hour12 := (t.Hour()+11)%12 + 1
	type number struct {
		value  int
		format string
	}
	found := map[byte]number{
		'Y': {t.Year(), "%d"}, 'y': {t.Year() % 100, "%02d"}, 'C': {t.Year() / 100, "%02d"}, 'G': {isoYear, "%d"},
		'm': {int(t.Month()), "%02d"}, 'd': {t.Day(), "%02d"}, 'e': {t.Day(), "%2d"}, 'j': {t.YearDay(), "%03d"},
		'H': {t.Hour(), "%02d"}, 'k': {t.Hour(), "%2d"}, 'I': {hour12, "%02d"}, 'l': {hour12, "%2d"},
		'M': {t.Minute(), "%02d"}, 'S': {t.Second(), "%02d"}, 's': {int(t.Unix()), "%d"},
		'u': {daysSinceMonday + 1, "%d"}, 'w': {weekday, "%d"}, 'V': {isoWeek, "%02d"},
		'U': {(t.YearDay() + 6 - weekday) / 7, "%02d"}, 'W': {(t.YearDay() + 6 - daysSinceMonday) / 7, "%02d"},
	}[letter]
	return found.value, found.format
}

// timeText returns the result of a conversion that gives text, or "" for an unknown one.
func timeText(letter byte, t time.Time) string {
	layouts := map[byte]string{
		'a': "Mon", 'A': "Monday", 'b': "Jan", 'h': "Jan", 'B': "January", 'p': "PM", 'P': "pm", 'Z': "MST", 'z': "-0700",
		'c': time.ANSIC, 'F': time.DateOnly, 'D': "01/02/06", 'x': "01/02/06",
		'T': time.TimeOnly, 'X': time.TimeOnly, 'R': "15:04", 'r': "03:04:05 PM",
		'n': "\n", 't': "\t", '%': "%",
	}
	return t.Format(layouts[letter])
}
