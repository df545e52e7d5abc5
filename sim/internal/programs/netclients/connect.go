package netclients

import (
	"context"
	"errors"
	"io"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/resolver"
)

// bufferSize is how much a program reads at once.
const bufferSize = 16 << 10

// never stands for a timeout that is not set.
const never = 10 * 365 * 24 * time.Hour

// timeoutOf converts a number of seconds, of which 0 means no timeout.
func timeoutOf(seconds float64) time.Duration {
	if seconds <= 0 || seconds > never.Seconds() {
		return never
	}
	return time.Duration(seconds * float64(time.Second))
}

// exitIfOutside ends the process if an error says that a host is outside the cluster.
func exitIfOutside(p *kernel.Process, host string, err error) {
	if errors.Is(err, kernel.ErrOutside) {
		p.Exit(resolver.DeclineOutside(p, host))
	}
}

// dial connects to an address of a host. If the timeout ends first, the error is context.DeadlineExceeded.
func dial(p *kernel.Process, protocol, host string, to netip.AddrPort, timeout time.Duration) (kernel.Conn, error) {
	ctx, cancel := context.WithTimeout(p.Context(), timeout)
	defer cancel()
	conn, err := p.Dial(ctx, protocol, to)
	if err == nil {
		resolver.NoticeStandIn(p, host, conn)
		return conn, nil
	}
	exitIfOutside(p, host, err)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return nil, err
}

// mustResolve returns the first address of a host, or ends the process with busybox's message. That names the host as the
// user has typed it, which may be with a port.
func mustResolve(p *kernel.Process, host, typed string) netip.Addr {
	if strings.Contains(host, ":") {
		p.Exit(p.NotSimulated("IPv6"))
	}
	addresses, err := resolver.LookupHost(p.Context(), p, host)
	exitIfOutside(p, host, err)
	if err != nil {
		p.Exit(p.Fail(1, "bad address '%s'", typed))
	}
	return addresses[0]
}

// mustParseNumber parses the value of a flag, or ends the process with busybox's message.
func mustParseNumber(p *kernel.Process, text string) int {
	number, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		p.Exit(p.Fail(1, "invalid number '%s'", text))
	}
	return int(number)
}

// mustParsePort parses a port's number or its name, or ends the process with busybox's message.
func mustParsePort(p *kernel.Process, text string) uint16 {
	if port, err := strconv.ParseUint(text, 10, 16); err == nil {
		return uint16(port)
	}
	for port, name := range readServices(p) {
		if name == text {
			return port
		}
	}
	p.Exit(p.Fail(1, "bad port '%s'", text))
	return 0
}

// readServices returns the names that /etc/services gives to ports. Many images lack that file.
func readServices(p *kernel.Process) map[uint16]string {
	content, _ := p.ReadFile("/etc/services")
	p.Work(time.Duration(len(content)) * time.Microsecond)
	names := map[uint16]string{}
	for line := range strings.Lines(string(content)) {
		fields := strings.Fields(line)
		if len(fields) < 2 || strings.HasPrefix(line, "#") {
			continue
		}
		number, _, _ := strings.Cut(fields[1], "/")
		if port, err := strconv.ParseUint(number, 10, 16); err == nil {
			names[uint16(port)] = fields[0]
		}
	}
	return names
}

// failToConnect prints busybox's message for a connection that has failed.
func failToConnect(p *kernel.Process, to netip.AddrPort, err error) int {
	return p.Fail(1, "can't connect to remote host (%s): %v", to.Addr(), err)
}

// A writeError is an error of the destination of [copyData], and not of its source.
type writeError struct{ error }

// copyData copies until the source ends, and returns the number of bytes. It writes what it has read at once, so that a
// watch shows each event when it arrives.
func copyData(p *kernel.Process, to io.Writer, from io.Reader) (int64, error) {
	const byteCost = 20 * time.Nanosecond
	var total int64
	buffer := make([]byte, bufferSize)
	for {
		n, err := from.Read(buffer)
		p.Work(100*time.Microsecond + time.Duration(n)*byteCost)
		total += int64(n)
		if n > 0 {
			if _, err := to.Write(buffer[:n]); err != nil {
				return total, writeError{err}
			}
		}
		if errors.Is(err, io.EOF) {
			return total, nil
		}
		if err != nil {
			return total, err
		}
	}
}
