// Package nginx imitates nginx, as its official image runs it. It really reads its configuration, because learners mount
// their own from a ConfigMap, and a mistake in it must end the container as it really would.
//
//	nginx.go       the command line
//	parse.go       the syntax of the configuration; directives.go lists the directives, and check.go checks their values
//	master.go      starting, reloading and stopping
//	request.go     the way of a request; location.go selects its server and location
//	static.go      files
//	proxy.go       proxy_pass
//	response.go    headers and error pages
//	variables.go   $uri and the others
//	log.go         the access log and the error log
//	entrypoint.go  the image's /docker-entrypoint.sh
package nginx

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
	"github.com/orrery-k8s/orrery/sim/internal/programs/servers/daemon"
)

// The paths that the official image's nginx is compiled with.
const (
	prefix           = "/etc/nginx"
	defaultConfig    = prefix + "/nginx.conf"
	defaultAccessLog = "/var/log/nginx/access.log"
	defaultErrorLog  = "/var/log/nginx/error.log"
	defaultPIDFile   = "/run/nginx.pid"
)

// Main is the program nginx.
func Main(p *kernel.Process) int {
	line := getopt.Parse(p, "v t T q s= c= g=")
	if len(line.Operands) > 0 {
		return p.Fail(1, "invalid option: %q", line.Operands[0])
	}
	if line.Has("v") {
		p.Eprintf("nginx version: %s\n", product(p))
		return 0
	}
	source := source{file: absolute(line.Value("c", defaultConfig)), extra: line.Value("g", "")}
	if line.Has("t") || line.Has("T") {
		return test(p, source, line)
	}
	config, err := load(p, source)
	if err != nil {
		return reportFailure(p, err)
	}
	if line.Has("s") {
		return signalMaster(p, config, line.Value("s", ""))
	}
	return daemon.Run(p, config.main.value("daemon", "on") == "on", func(p *kernel.Process, ready func()) int {
		return newMaster(p, source).run(config, ready)
	})
}

// product returns the name and the version, such as "nginx/1.29.1".
func product(p *kernel.Process) string { return "nginx/" + version(p) }

func version(p *kernel.Process) string { return daemon.Version(p, "NGINX_VERSION", "1.29.1") }

// test checks the configuration, and that its files can be created.
func test(p *kernel.Process, source source, line getopt.CommandLine) int {
	config, err := load(p, source)
	if err == nil {
		if !line.Has("q") {
			p.Eprintf("nginx: the configuration file %s syntax is ok\n", source.file)
		}
		err = newMaster(p, source).createFiles(config)
	}
	if errors.As(err, new(notSimulatedError)) {
		return reportFailure(p, err)
	}
	if err != nil {
		reportFailure(p, err)
		return p.Fail(1, "configuration file %s test failed", source.file)
	}
	if !line.Has("q") {
		p.Eprintf("nginx: configuration file %s test is successful\n", source.file)
	}
	if line.Has("T") {
		for _, file := range config.files {
			content, _ := p.ReadFile(file)
			p.Printf("# configuration file %s:\n%s\n", file, content)
		}
	}
	return 0
}

// signalMaster sends a signal to the nginx that is running.
func signalMaster(p *kernel.Process, config *config, action string) int {
	signals := map[string]kernel.Signal{
		"stop": kernel.SIGTERM, "quit": kernel.SIGQUIT, "reload": kernel.SIGHUP, "reopen": kernel.SIGUSR1,
	}
	if signals[action] == 0 {
		return p.Fail(1, `invalid option: "-s %s"`, action)
	}
	logAtStart(p, "notice", "signal process started")
	content, err := p.ReadFile(config.pidFile())
	if err != nil {
		logAtStart(p, "error", failed("open", config.pidFile(), err).Error())
		return 1
	}
	text := strings.TrimSpace(string(content))
	pid, err := strconv.Atoi(text)
	if err != nil || pid < 1 {
		logAtStart(p, "error", fmt.Sprintf("invalid PID number %q in %q", text, config.pidFile()))
		return 1
	}
	if err := p.Kill(pid, signals[action]); err != nil {
		logAtStart(p, "alert", fmt.Sprintf("kill(%d, %d) failed %s", pid, signals[action], reason(err)))
		return 1
	}
	return 0
}

// A notSimulatedError names something that the real nginx has.
type notSimulatedError struct{ what string }

func (e notSimulatedError) Error() string { return e.what }

// reportFailure says why nginx cannot start, and returns the exit code.
func reportFailure(p *kernel.Process, err error) int {
	if errors.As(err, new(notSimulatedError)) {
		return p.NotSimulated("nginx: %v", err)
	}
	logAtStart(p, "emerg", err.Error())
	return 1
}

// failed returns the error for a system call on a file.
func failed(call, file string, err error) error {
	return fmt.Errorf("%s() %q failed %s", call, file, reason(err))
}

// reason returns a text such as "(13: Permission denied)".
func reason(err error) string { return fmt.Sprintf("(%d: %v)", daemon.Errno(err), err) }

// absolute resolves a path of the configuration.
func absolute(name string) string {
	if strings.HasPrefix(name, "/") {
		return name
	}
	return prefix + "/" + cmp.Or(name, ".")
}
