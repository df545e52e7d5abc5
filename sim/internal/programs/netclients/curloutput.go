package netclients

import (
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
)

func errCurlWrite() error { return curlErrorf(curlWriteError, "Failure writing output to destination") }

// chooseOutput names the file for the body. That is created only when a response has arrived.
func (t *transfer) chooseOutput(option getopt.Option) error {
	switch option.Name {
	case "o":
		t.outputName = option.Value
	case "O":
		path, _, _ := strings.Cut(t.location.target, "?")
		if t.outputName = path[strings.LastIndex(path, "/")+1:]; t.outputName == "" {
			return curlErrorf(curlWriteError, "Failed writing received data to disk/application")
		}
	default:
		t.outputName = "-"
	}
	return nil
}

// create opens a file, or the standard output for "-".
func (c *curlClient) create(name string) (*kernel.File, error) {
	if name == "-" {
		return c.p.Stdout, nil
	}
	file, err := c.p.Create(name)
	if err != nil {
		c.warn("Failed to open the file %s: %v", name, err)
		return nil, errCurlWrite()
	}
	return file, nil
}

func (t *transfer) openOutput() error {
	var err error
	if t.output == nil {
		t.output, err = t.create(t.outputName)
	}
	return err
}

func (t *transfer) closeOutput() {
	if t.output != nil && t.output != t.p.Stdout {
		_ = t.output.Close()
	}
}

// writeHead shows the status line and the headers for -v, -D, -i and -I.
func (t *transfer) writeHead() error {
	for _, line := range t.response.lines {
		t.trace("< %s", strings.TrimSuffix(line, "\n"))
	}
	var files []*kernel.File
	if t.flags.Has("D") {
		if t.headerFile == nil {
			var err error
			if t.headerFile, err = t.create(t.flags.Value("D", "")); err != nil {
				return err
			}
		}
		files = append(files, t.headerFile)
	}
	if t.flags.Has("i") || t.flags.Has("I") {
		if err := t.openOutput(); err != nil {
			return err
		}
		files = append(files, t.output)
	}
	for _, file := range files {
		if _, err := file.Write([]byte(strings.Join(t.response.lines, ""))); err != nil {
			return errCurlWrite()
		}
	}
	return nil
}

// showsMeter is false if the body goes to a terminal. That is why "kubectl exec" shows the meter, but not with -t.
func (t *transfer) showsMeter() bool {
	return !t.flags.Has("s") && !t.flags.Has("no-progress-meter") && (t.outputName != "-" || t.p.Stdout.Terminal() == nil)
}

func (t *transfer) startMeter() {
	if t.showsMeter() {
		t.p.Eprintf("%s\n", "  % Total    % Received % Xferd  Average Speed   Time    Time     Time  Current")
		t.p.Eprintf("%s\n", "                                 Dload  Upload   Total   Spent    Left  Speed")
		t.printMeter()
	}
}

func (t *transfer) finishMeter() {
	if t.showsMeter() {
		t.printMeter()
		t.p.Eprintf("\n")
	}
}

// printMeter overwrites the meter's line. It is called only at the start and at the end.
func (t *transfer) printMeter() {
	var sent, percent, sentPercent, receivedPercent int64
	if t.response.code != 0 && len(t.body) > 0 && !t.flags.Has("G") {
		sent, sentPercent = int64(len(t.body)), 100
	}
	total := max(t.response.length, t.received)
	if total+sent > 0 {
		percent = (t.received + sent) * 100 / (total + sent)
	}
	if t.response.length > 0 {
		receivedPercent = t.received * 100 / total
	}
	spent := "--:--:--"
	if seconds := int(t.elapsed().Seconds()); seconds > 0 {
		spent = fmt.Sprintf("%2d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
	}
	t.p.Eprintf("\r%3d %s  %3d %s  %3d %s  %s  %s --:--:-- %s --:--:-- %s",
		percent, shortSize(total+sent), receivedPercent, shortSize(t.received), sentPercent, shortSize(sent),
		shortSize(t.speed(t.received)), shortSize(t.speed(sent)), spent, shortSize(t.speed(t.received+sent)))
}

// speed returns bytes per second.
func (t *transfer) speed(size int64) int64 {
	return int64(float64(size) / max(t.elapsed(), time.Microsecond).Seconds())
}

// writeOut prints the format of -w, in which %{name} is a variable.
func (t *transfer) writeOut(failure curlError) {
	format := t.flags.Value("w", "")
	if name, isFile := strings.CutPrefix(format, "@"); isFile {
		content, err := t.readFile(name)
		if err != nil {
			t.warn("Failed to read %s", name)
		}
		format = strings.ReplaceAll(string(content), "\n", "")
	}
	escapes := strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\t`, "\t", "%%", "%")
	for format != "" {
		text, rest, hasVariable := strings.Cut(format, "%{")
		t.p.Print(escapes.Replace(text))
		var name string
		name, format, _ = strings.Cut(rest, "}")
		if hasVariable {
			t.p.Print(t.variable(name, failure))
		}
	}
}

func (t *transfer) variable(name string, failure curlError) string {
	seconds := func(d time.Duration) string { return fmt.Sprintf("%.6f", d.Seconds()) }
	switch name {
	case "http_code", "response_code":
		return fmt.Sprintf("%03d", t.response.code)
	case "http_version":
		if t.response.code == 0 {
			return "0"
		}
		return strings.TrimSuffix(strings.TrimPrefix(strings.Fields(t.response.statusLine())[0], "HTTP/"), ".0")
	case "content_type":
		return t.response.lines.value("Content-Type")
	case "method":
		return t.method()
	case "url_effective":
		return t.location.String()
	case "redirect_url":
		if t.response.redirect() == "" {
			return ""
		}
		return t.location.follow(t.response.redirect()).String()
	case "num_redirects":
		return strconv.Itoa(t.redirects)
	case "num_connects":
		return strconv.Itoa(t.newConnects)
	case "remote_ip":
		return addressOrNothing(t.remote)
	case "remote_port":
		return strconv.Itoa(int(t.remote.Port()))
	case "local_ip":
		return addressOrNothing(t.local)
	case "local_port":
		return strconv.Itoa(int(t.local.Port()))
	case "size_download":
		return strconv.FormatInt(t.received, 10)
	case "size_header":
		return strconv.Itoa(len(strings.Join(t.response.lines, "")))
	case "speed_download":
		return strconv.FormatInt(t.speed(t.received), 10)
	case "time_namelookup":
		return seconds(t.times.resolved)
	case "time_connect":
		return seconds(t.times.connected)
	case "time_appconnect":
		return seconds(t.times.secured)
	case "time_pretransfer":
		return seconds(max(t.times.connected, t.times.secured))
	case "time_starttransfer":
		return seconds(t.times.answered)
	case "time_total":
		return seconds(t.elapsed())
	case "exitcode":
		return strconv.Itoa(failure.code)
	case "errormsg":
		return failure.message
	}
	t.p.Exit(t.p.NotSimulated("curl -w %%{%s}", name))
	return ""
}

func addressOrNothing(address netip.AddrPort) string {
	if !address.IsValid() {
		return ""
	}
	return address.Addr().String()
}
