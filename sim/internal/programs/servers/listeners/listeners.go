// Package listeners has servers that only open their port, so that probes, Services and policies can be tried with them.
package listeners

import (
	"io"
	"net"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
	"github.com/orrery-k8s/orrery/sim/internal/programs/servers/daemon"
)

// Memcached is the program memcached.
func Memcached(p *kernel.Process) int {
	line := getopt.Parse(p, "p,port= l,listen= m,memory-limit= c,conn-limit= t,threads= I,max-item-size= o,extended= u,user= v")
	if p.User.UID == 0 && !line.Has("u") {
		p.Eprintf("can't run as root without the -u switch\n")
		return 64
	}
	p.Allocate(3 << 20)
	return listen(p, line.Value("l", "*"), line.Value("p", "11211"), 71)
}

// Mongod is MongoDB's server.
func Mongod(p *kernel.Process) int {
	line := getopt.Parse(p, "port= bind_ip= bind_ip_all dbpath= auth noauth quiet wiredTigerCacheSizeGB=")
	p.Allocate(160 << 20)
	p.Printf(`{"t":{"$date":%q},"s":"I","c":"NETWORK","ctx":"listener","msg":"Waiting for connections","attr":{"port":%s}}`+"\n",
		time.Now().UTC().Format("2006-01-02T15:04:05.000-07:00"), line.Value("port", "27017"))
	return listen(p, line.Value("bind_ip", "*"), line.Value("port", "27017"), 48)
}

// listen tells each client that sends something that the protocol is not simulated.
func listen(p *kernel.Process, host, port string, codeIfTaken int) int {
	address, isValid := daemon.ListenAddress(strings.TrimSpace(host), strings.TrimSpace(port))
	if !isValid {
		return p.NotSimulated("%s: listening on %s, port %s", p.Name(), host, port)
	}
	signals := make(chan kernel.Signal, 1)
	p.Notify(signals, kernel.SIGTERM, kernel.SIGINT)
	listener, err := p.Listen("tcp", address)
	if err != nil {
		return p.Fail(codeIfTaken, "failed to listen on TCP port %s: %v", port, err)
	}
	p.Go(func() {
		daemon.Accept(p, listener, func(conn net.Conn) {
			if _, err := conn.Read(make([]byte, 1024)); err == nil {
				_, _ = io.WriteString(conn, "the protocol of "+p.Name()+": not simulated; it needs real containers\r\n")
			}
		})
	})
	daemon.NextSignal(p, signals)
	return 0
}
