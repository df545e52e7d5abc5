package netclients

import (
	"bytes"
	"io"
	"net/netip"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
)

// telnet is for testing a port. It does not negotiate the options of the Telnet protocol, which no simulated server speaks.
func telnet(p *kernel.Process) int {
	operands := getopt.Parse(p, "").Operands
	if len(operands) == 0 || len(operands) > 2 {
		return p.FailUsage("HOST [PORT]")
	}
	host, port := operands[0], uint16(23)
	if len(operands) == 2 {
		port = mustParsePort(p, operands[1])
	}
	to := netip.AddrPortFrom(mustResolve(p, host, host), port)
	conn, err := dial(p, "tcp", host, to, never)
	if err != nil {
		return failToConnect(p, to, err)
	}
	p.Printf("Connected to %s\n", host)
	p.Go(func() {
		if _, err := copyData(p, crlfWriter{conn}, p.Stdin); err == nil {
			p.Exit(0)
		}
	})
	_, _ = copyData(p, p.Stdout, conn)
	p.Print("Connection closed by foreign host\r\n")
	return 1
}

// A crlfWriter ends lines as network protocols do.
type crlfWriter struct{ io.Writer }

func (w crlfWriter) Write(data []byte) (int, error) {
	lines := bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	_, err := w.Writer.Write(bytes.ReplaceAll(lines, []byte("\n"), []byte("\r\n")))
	return len(data), err
}
