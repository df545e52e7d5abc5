package nginx

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/servers/daemon"
)

// severity returns the rank of a level of the error log, or -1.
func severity(level string) int {
	return slices.Index([]string{"debug", "info", "notice", "warn", "error", "crit", "alert", "emerg"}, level)
}

func errorLine(pid int, level, message string) string {
	return fmt.Sprintf("%s [%s] %d#%[3]d: %s\n", time.Now().UTC().Format("2006/01/02 15:04:05"), level, pid, message)
}

// logAtStart logs before a configuration is in use. A problem also goes to the standard error. In the official image the
// error log leads there too, which is why "kubectl logs" shows such a message twice.
func logAtStart(p *kernel.Process, level, message string) {
	if file, err := daemon.OpenLog(p, defaultErrorLog); err == nil {
		_, _ = io.WriteString(file, errorLine(p.PID, level, message))
		_ = file.Close()
	}
	if severity(level) >= severity("warn") {
		p.Eprintf("nginx: [%s] %s\n", level, message)
	}
}

// logPath returns the file of an access_log or an error_log.
func logPath(d *directive) string {
	if d.name == "error_log" && d.args[0] == "stderr" {
		return "/dev/stderr"
	}
	return absolute(d.args[0])
}

func (m *master) openLogs(config *config) error {
	names := slices.Clone(config.logs)
	if len(config.main.own("error_log")) == 0 {
		names = append(names, defaultErrorLog)
	}
	if slices.ContainsFunc(config.http.own("server"), func(server *directive) bool { return server.inherited("access_log") == nil }) {
		names = append(names, defaultAccessLog)
	}
	for _, name := range names {
		if _, isOpen := m.logs.Load(name); isOpen {
			continue
		}
		file, err := daemon.OpenLog(m.process, name)
		if err != nil {
			return failed("open", name, err)
		}
		m.logs.Store(name, file)
	}
	return nil
}

// reopenLogs creates the log files again, after another program has rotated them.
func (m *master) reopenLogs() {
	m.logs.Range(func(name, old any) bool {
		if file, err := daemon.OpenLog(m.process, name.(string)); err == nil {
			m.logs.Store(name, file)
			_ = old.(*kernel.File).Close()
		}
		return true
	})
}

func (m *master) writeLog(name, line string) {
	if file, isOpen := m.logs.Load(name); isOpen {
		_, _ = io.WriteString(file.(*kernel.File), line)
	}
}

// log writes a message of the master process to the error log.
func (m *master) log(level, format string, args ...any) {
	m.writeErrorLog(m.config.Load().main, m.process.PID, level, fmt.Sprintf(format, args...))
}

func (m *master) writeErrorLog(block *directive, pid int, level, message string) {
	logs := block.inherited("error_log")
	if logs == nil {
		logs = []*directive{{args: []string{defaultErrorLog}}}
	}
	for _, log := range logs {
		lowest := "error"
		if len(log.args) > 1 {
			lowest = log.args[1]
		}
		if severity(level) >= severity(lowest) {
			m.writeLog(logPath(log), errorLine(pid, level, message))
		}
	}
}

// logError writes a problem with a request to the error log.
func (r *request) logError(format string, args ...any) {
	message := fmt.Sprintf("*%d %s, client: %s, server: %s, request: %q",
		r.number, fmt.Sprintf(format, args...), r.client.Addr(), namesOf(r.server)[0], r.requestLine())
	if r.upstreamURL != "" {
		message += fmt.Sprintf(", upstream: %q", r.upstreamURL)
	}
	if r.Host != "" {
		message += fmt.Sprintf(", host: %q", r.Host)
	}
	r.master.writeErrorLog(r.block, r.master.workerPID, "error", message)
}

const combinedFormat = `$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent "$http_referer" "$http_user_agent"`

// logFormat returns the arguments of a log_format after its name, or nil.
func (c *config) logFormat(name string) []string {
	if name == "combined" {
		return []string{combinedFormat}
	}
	for _, d := range c.http.own("log_format") {
		if d.args[0] == name {
			return d.args[1:]
		}
	}
	return nil
}

func (r *request) logAccess() {
	logs := r.block.inherited("access_log")
	if logs == nil {
		logs = []*directive{{args: []string{defaultAccessLog}}}
	}
	if slices.ContainsFunc(logs, func(log *directive) bool { return log.args[0] == "off" }) {
		return
	}
	for _, log := range logs {
		format, escape := []string{combinedFormat}, escapeForLog
		if len(log.args) > 1 {
			format = r.config.logFormat(log.args[1])
		}
		switch format[0] {
		case "escape=json":
			format, escape = format[1:], escapeForJSON
		case "escape=none":
			format, escape = format[1:], func(value string) string { return cmp.Or(value, "-") }
		case "escape=default":
			format = format[1:]
		}
		r.master.writeLog(logPath(log), r.expandWith(strings.Join(format, ""), escape)+"\n")
	}
}

func escapeForLog(value string) string {
	var escaped strings.Builder
	for _, b := range []byte(cmp.Or(value, "-")) {
		if b < ' ' || b > '~' || b == '"' || b == '\\' {
			fmt.Fprintf(&escaped, `\x%02X`, b)
		} else {
			escaped.WriteByte(b)
		}
	}
	return escaped.String()
}

func escapeForJSON(value string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return strings.TrimSuffix(quoted.String()[1:], "\"\n")
}
