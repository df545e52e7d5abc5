// Package daemon has what all simulated servers do alike: they accept connections, and go to the background.
package daemon

import (
	"net"
	"net/netip"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

// AllAddresses returns the address for listening on a port of all the pod's addresses.
func AllAddresses(port uint16) netip.AddrPort {
	return netip.AddrPortFrom(netip.IPv4Unspecified(), port)
}

// AddrPort converts the address of a connection.
func AddrPort(address net.Addr) netip.AddrPort {
	parsed, _ := netip.ParseAddrPort(address.String())
	return parsed
}

// Accept calls serve for each connection, in a thread of its own, and closes the connection afterwards. It returns when
// the listener is closed.
func Accept(p *kernel.Process, listener net.Listener, serve func(conn net.Conn)) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		p.Go(func() {
			defer conn.Close()
			serve(conn)
		})
	}
}

// A Server is the main function of a server. It calls ready once its ports are open.
type Server func(p *kernel.Process, ready func()) int

// Run runs a server, in the process itself or in the background.
//
// In the background, a child runs the server, and the parent exits as soon as the child is ready. If the parent is
// PID 1, that ends the container. This is why the command of a container must keep its server in the foreground.
func Run(p *kernel.Process, inBackground bool, server Server) int {
	if !inBackground {
		return server(p, func() {})
	}
	isReady := make(chan struct{})
	main := func(child *kernel.Process) int {
		return server(child, func() {
			detach(child)
			close(isReady)
		})
	}
	child, err := p.Start(kernel.Command{Args: p.Args, Main: main, Background: true, NewGroup: true})
	if err != nil {
		return p.Fail(1, "fork: %v", err)
	}
	select {
	case <-isReady:
		return 0
	case <-child.Done():
		return p.Wait(child)
	}
}

// detach connects the standard streams to /dev/null.
func detach(p *kernel.Process) {
	null, err := p.OpenFile("/dev/null", memfs.ReadWrite, 0)
	if err != nil {
		return
	}
	defer null.Close()
	for number := range 3 {
		_ = null.DupTo(number)
	}
}

// ExitOnSignal installs a handler that ends the process with an exit code.
func ExitOnSignal(p *kernel.Process, code int, signals ...kernel.Signal) {
	received := make(chan kernel.Signal, 1)
	p.Notify(received, signals...)
	p.Go(func() {
		select {
		case <-received:
			p.Exit(code)
		case <-p.Done():
		}
	})
}
