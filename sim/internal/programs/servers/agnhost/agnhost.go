// Package agnhost imitates the program that Kubernetes' own tests run in their pods. Several official tutorials use it as
// a small server. Its first argument selects what it does.
package agnhost

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/resolver"
	"github.com/orrery-k8s/orrery/sim/internal/programs/servers/daemon"
)

const (
	memory = 6 << 20

	// exitOnSignal is the exit code of a Go program that is PID 1, and gets a signal that it has no handler for.
	exitOnSignal = 2
)

// A run is one run of a subcommand.
type run struct {
	*kernel.Process
	flags   *flag.FlagSet
	signals chan kernel.Signal
	started time.Time
}

// Main is the program agnhost.
func Main(p *kernel.Process) int {
	subcommands := map[string]func(*run) int{
		"connect":              connect,
		"grpc-health-checking": grpcHealthChecking,
		"liveness":             liveness,
		"netexec":              netexec,
		"pause":                pause,
		"porter":               porter,
		"serve-hostname":       serveHostname,
		"test-webserver":       testWebserver,
	}
	name := strings.Join(p.Args[1:min(2, len(p.Args))], "")
	if subcommands[name] == nil {
		return p.NotSimulated("%s", strings.TrimSpace("agnhost "+name))
	}
	p.Allocate(memory)
	r := &run{Process: p, flags: flag.NewFlagSet(name, flag.ContinueOnError), signals: make(chan kernel.Signal, 1), started: time.Now()}
	r.flags.SetOutput(io.Discard)
	return subcommands[name](r)
}

// parseFlags parses the flags that have been defined, and returns the other arguments, of which there must be count.
func (r *run) parseFlags(count int) []string {
	var operands []string
	for args := r.Args[2:]; len(args) > 0; {
		if err := r.flags.Parse(args); err != nil {
			if name, isUnknown := strings.CutPrefix(err.Error(), "flag provided but not defined: "); isUnknown {
				r.Exit(r.NotSimulated("agnhost %s -%s", r.flags.Name(), name))
			}
			r.Eprintf("Error: %v\n", err)
			r.Exit(1)
		}
		if args = r.flags.Args(); len(args) > 0 {
			operands, args = append(operands, args[0]), args[1:]
		}
	}
	if len(operands) != count {
		r.Eprintf("Error: accepts %d arg(s), received %d\n", count, len(operands))
		r.Exit(1)
	}
	return operands
}

func (r *run) log(format string, args ...any) {
	r.Eprintf("I%s %7d log.go:245] %s\n", time.Now().UTC().Format("0102 15:04:05.000000"), r.PID, fmt.Sprintf(format, args...))
}

// listen opens a port, or ends the process. From then on, signals are kept for nextSignal.
func (r *run) listen(protocol string, port int) net.Listener {
	r.Notify(r.signals, kernel.SIGTERM, kernel.SIGINT)
	if port < 1 || port > 65535 {
		r.Exit(r.NotSimulated("agnhost: the port %d", port))
	}
	listener, err := r.Listen(protocol, daemon.AllAddresses(uint16(port)))
	if err != nil {
		r.log("listen %s :%d: bind: %s", protocol, port, strings.ToLower(err.Error()))
		r.Exit(1)
	}
	return listener
}

func (r *run) nextSignal() kernel.Signal { return daemon.NextSignal(r.Process, r.signals) }

// serveUntilSignal ends a subcommand that has no handler for signals.
func (r *run) serveUntilSignal() int {
	signal := r.nextSignal()
	if r.PID == 1 {
		return exitOnSignal
	}
	return signal.ExitCode()
}

// answerDatagrams replies to each datagram that arrives on a port, unless the answer is empty.
func (r *run) answerDatagrams(listener net.Listener, answer func(request string, client net.Addr) string) {
	const idleTimeout = 10 * time.Second
	r.Go(func() {
		daemon.Accept(r.Process, listener, func(conn net.Conn) {
			for buffer := make([]byte, 2048); ; {
				r.Work(kernel.StatementCost)
				_ = conn.SetReadDeadline(time.Now().Add(idleTimeout))
				n, err := conn.Read(buffer)
				if err != nil {
					return
				}
				if reply := answer(string(buffer[:n]), conn.RemoteAddr()); reply != "" {
					_, _ = io.WriteString(conn, reply)
				}
			}
		})
	})
}

func pause(r *run) int {
	r.parseFlags(0)
	r.Notify(r.signals, kernel.SIGTERM, kernel.SIGINT)
	r.Print("Paused\n")
	if r.nextSignal() == kernel.SIGINT {
		return 1
	}
	return 2
}

// connect opens a TCP connection. If that fails, its first word says why, which tells a policy from a missing server.
func connect(r *run) int {
	timeout := r.flags.Duration("timeout", 0, "")
	protocol := r.flags.String("protocol", "tcp", "")
	address := r.parseFlags(1)[0]
	if *protocol != "tcp" {
		return r.NotSimulated("agnhost connect --protocol=%s", *protocol)
	}
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		r.Eprintf("UNKNOWN: %v\n", err)
		return 1
	}
	ctx := r.Context()
	if *timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, *timeout)
		defer cancel()
	}
	switch _, err := resolver.Dial(ctx, r.Process, "tcp", address); {
	case err == nil:
		return 0
	case errors.Is(err, kernel.ErrOutside):
		return resolver.DeclineOutside(r.Process, host)
	case resolver.IsLookupError(err):
		r.Eprintf("DNS: lookup %s: no such host\n", host)
	case ctx.Err() != nil || errors.Is(err, kernel.ErrTimedOut):
		r.Eprintf("TIMEOUT\n")
	case errors.Is(err, kernel.ErrRefused):
		r.Eprintf("REFUSED\n")
	default:
		r.Eprintf("OTHER: dial tcp %s: connect: %s\n", address, strings.ToLower(err.Error()))
	}
	return 1
}
