package netclients

import (
	"cmp"
	"errors"
	"io"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
	"github.com/orrery-k8s/orrery/sim/internal/programs/netio"
)

// A netcat is one run of nc.
type netcat struct {
	p        *kernel.Process
	flags    getopt.CommandLine
	command  []string // from -e
	protocol string
	timeout  time.Duration
}

func nc(p *kernel.Process) int {
	args, command := cutCommand(p.Args[1:])
	n := netcat{p: p, flags: getopt.ParseArgs(p, args, "l k n u v z 4 p= s= w="), command: command, protocol: "tcp"}
	n.timeout = timeoutOf(float64(mustParseNumber(p, n.flags.Value("w", "0"))))
	if n.flags.Has("u") {
		n.protocol = "udp"
	}
	if p.PID == 1 {
		exitOnSignal(p)
	}
	operands := n.flags.Operands
	switch {
	case n.flags.Has("l") || n.flags.Has("k"):
		return n.listen()
	case len(operands) == 0 || len(operands) > 2:
		return p.FailUsage("[-uvz] [-w SEC] HOST PORT, or nc -l [-k] -p PORT [-e PROG]")
	case n.flags.Has("p") || n.flags.Has("s"):
		return p.NotSimulated("nc with a source address or port")
	}
	return n.connect()
}

// exitOnSignal installs nc's handlers. Because of them, it ends on SIGTERM even as a container's main process.
func exitOnSignal(p *kernel.Process) {
	p.Go(func() {
		signal := p.WaitForSignal(kernel.SIGINT, kernel.SIGTERM)
		p.Eprintf("punt!\n")
		p.Exit(signal.ExitCode())
	})
}

// cutCommand splits the arguments at -e, which may end a group of flags. All that follows it is a command.
func cutCommand(args []string) (own, command []string) {
	for i, arg := range args {
		if strings.HasPrefix(arg, "-") && strings.TrimLeft(arg[1:], "lknuvz") == "e" {
			own = slices.Clone(args[:i])
			if arg != "-e" {
				own = append(own, strings.TrimSuffix(arg, "e"))
			}
			return own, args[i+1:]
		}
	}
	return args, nil
}

func (n *netcat) connect() int {
	p, typed := n.p, n.flags.Operands[0]
	host, port, _ := strings.Cut(typed, ":")
	if len(n.flags.Operands) == 2 {
		port = n.flags.Operands[1]
	}
	number := mustParsePort(p, cmp.Or(port, "0"))
	to := netip.AddrPortFrom(mustResolve(p, host, typed), number)
	conn, err := dial(p, n.protocol, host, to, n.timeout)
	if err == nil && n.flags.Has("z") && n.flags.Has("u") {
		err = n.probeUDP(conn)
	}
	if err != nil {
		return n.reportFailure(typed, to, err)
	}
	if n.flags.Has("v") {
		p.Eprintf("%s (%s) open\n", typed, to)
	}
	if n.flags.Has("z") {
		return 0
	}
	return n.talk(conn)
}

// probeUDP sends a datagram. UDP has no handshake, so a port counts as open unless that is refused.
func (n *netcat) probeUDP(conn kernel.Conn) error {
	wait := n.timeout
	if wait == never {
		wait = 200 * time.Millisecond
	}
	_, err := conn.Write([]byte{0})
	if err == nil {
		_, err = netio.IdleReader{Conn: conn, Timeout: wait}.Read(make([]byte, bufferSize))
	}
	if err != nil && !netio.IsTimeout(err) {
		return kernel.ErrRefused
	}
	return nil
}

// reportFailure follows two builds of busybox. The one with -u, -v and -z says nothing without -v, and needs -vv to report
// a refusal. The other one always says why it has failed.
func (n *netcat) reportFailure(host string, to netip.AddrPort, err error) int {
	verbosity := len(n.flags.Values("v"))
	if verbosity == 0 && !n.flags.Has("z") && !n.flags.Has("u") {
		if netio.IsTimeout(err) {
			return n.p.Fail(1, "timed out")
		}
		return failToConnect(n.p, to, err)
	}
	if netio.IsTimeout(err) {
		err = kernel.ErrTimedOut
	}
	if verbosity > 1 || (verbosity == 1 && !errors.Is(err, kernel.ErrRefused)) {
		return n.p.Fail(1, "%s (%s): %v", host, to, err)
	}
	return 1
}

func (n *netcat) listen() int {
	p := n.p
	if len(n.flags.Operands) > 0 || mustParsePort(p, n.flags.Value("p", "0")) == 0 {
		return p.NotSimulated("nc -l, unless -p alone gives the port")
	}
	source := n.flags.Value("s", "0.0.0.0")
	at := netip.AddrPortFrom(mustResolve(p, source, source), mustParsePort(p, n.flags.Value("p", "")))
	listener, err := p.Listen(n.protocol, at)
	if err != nil {
		return p.Fail(1, "bind: %v", err)
	}
	if n.flags.Has("v") {
		p.Eprintf("listening on %s ...\n", at)
	}
	timer := time.AfterFunc(n.timeout, func() { _ = listener.Close() })
	defer timer.Stop()
	// As in busybox, -k has an effect only together with -e.
	keepsListening := len(n.command) > 0 && (n.flags.Has("k") || len(n.flags.Values("l")) > 1)
	for {
		accepted, err := listener.Accept()
		if err != nil {
			return p.Fail(1, "timeout")
		}
		conn := accepted.(kernel.Conn)
		timer.Reset(n.timeout)
		if n.flags.Has("v") {
			p.Eprintf("connect to %s from %s (%[2]s)\n", conn.LocalAddr(), conn.RemoteAddr())
		}
		if !keepsListening {
			_ = listener.Close()
			return n.talk(conn)
		}
		p.Work(time.Millisecond)
		p.Go(func() { n.talk(conn) })
	}
}

// talk joins a connection to the standard input and output, or to the command of -e.
func (n *netcat) talk(conn kernel.Conn) int {
	p := n.p
	defer conn.Close()
	if len(n.command) > 0 {
		return n.runCommand(conn)
	}
	inputEnded := make(chan struct{})
	p.Go(func() {
		defer close(inputEnded)
		_, _ = copyData(p, conn, p.Stdin)
		if n.protocol == "tcp" {
			_ = conn.CloseWrite()
		}
	})
	_, err := copyData(p, p.Stdout, netio.IdleReader{Conn: conn, Timeout: 2 * n.timeout})
	if errors.As(err, new(writeError)) {
		return p.Fail(1, "write error: %v", err)
	}
	// The other side may only have closed its half, and still expects the input that is ready.
	select {
	case <-inputEnded:
	case <-time.After(200 * time.Millisecond):
	}
	return 0
}

// runCommand gives the command pipes, because a simulated socket is not a file descriptor.
func (n *netcat) runCommand(conn kernel.Conn) int {
	p := n.p
	childInput, toChild, err := p.Pipe()
	if err != nil {
		return p.Fail(1, "%v", err)
	}
	// What the command has not read is discarded at the end. To close the pipe instead would raise SIGPIPE in nc.
	defer p.Go(func() {
		defer childInput.Close()
		_, _ = copyData(p, io.Discard, childInput)
	})
	p.Go(func() {
		defer toChild.Close()
		_, _ = copyData(p, toChild, conn)
	})
	fromChild, childOutput, err := p.Pipe()
	if err != nil {
		return p.Fail(1, "%v", err)
	}
	child, err := p.Start(kernel.Command{Args: n.command, Stdin: childInput, Stdout: childOutput})
	_ = childOutput.Close()
	_, _ = copyData(p, conn, fromChild)
	_ = fromChild.Close()
	if err != nil {
		return p.FailToExecute(n.command[0], err)
	}
	return p.Wait(child)
}
