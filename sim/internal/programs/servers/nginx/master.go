package nginx

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/httpserver"
	"github.com/orrery-k8s/orrery/sim/internal/programs/servers/daemon"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

const (
	masterMemory = 3 << 20
	workerMemory = 1 << 20

	bindAttempts = 5
)

// A master is nginx's main process. The real one leaves the requests to its workers. This one answers them itself, with
// the permissions of the workers' user.
type master struct {
	process   *kernel.Process
	source    source
	config    atomic.Pointer[config]
	servers   map[netip.AddrPort]*http.Server
	workerPID int
	logs      sync.Map // of *kernel.File, by path

	connections, requests, activeRequests atomic.Int64
}

func newMaster(p *kernel.Process, source source) *master {
	return &master{process: p, source: source, servers: map[netip.AddrPort]*http.Server{}}
}

// run starts to serve, and then handles signals.
func (m *master) run(config *config, ready func()) int {
	p := m.process
	p.Allocate(masterMemory)
	signals := make(chan kernel.Signal, 4)
	p.Notify(signals, kernel.SIGTERM, kernel.SIGINT, kernel.SIGQUIT, kernel.SIGHUP, kernel.SIGUSR1)
	listeners, err := m.open(config)
	if err != nil {
		return reportFailure(p, err)
	}
	m.config.Store(config)
	if err := p.WriteFile(config.pidFile(), fmt.Appendln(nil, p.PID)); err != nil {
		return reportFailure(p, failed("open", config.pidFile(), err))
	}
	p.SetTitle("nginx: master process " + strings.Join(p.Args, " "))
	m.log("notice", `using the "epoll" event method`)
	m.log("notice", "%s", product(p))
	if m.startWorker(config) {
		m.serve(listeners)
	}
	ready()

	for {
		signal := daemon.NextSignal(p, signals)
		received := fmt.Sprintf("signal %d (SIG%s) received", signal, kernel.SignalNames[signal])
		switch signal {
		case kernel.SIGHUP:
			m.log("notice", "%s, reconfiguring", received)
			m.reload()
		case kernel.SIGUSR1:
			m.log("notice", "%s, reopening logs", received)
			m.reopenLogs()
		case kernel.SIGQUIT:
			m.log("notice", "%s, shutting down", received)
			m.quit()
		default:
			m.log("notice", "%s, exiting", received)
			m.exit()
		}
	}
}

// open creates the files that a configuration needs, and opens those of its ports that are not open yet.
func (m *master) open(config *config) (map[netip.AddrPort]net.Listener, error) {
	if err := m.createFiles(config); err != nil {
		return nil, err
	}
	listeners := map[netip.AddrPort]net.Listener{}
	for range bindAttempts {
		err := m.listen(config, listeners)
		if err == nil {
			return listeners, nil
		}
		if !errors.Is(err, kernel.ErrAddressInUse) {
			closeAll(listeners)
			return nil, err
		}
		logAtStart(m.process, "emerg", err.Error())
		logAtStart(m.process, "notice", "try again to bind() after 500ms")
		m.process.Sleep(500 * time.Millisecond)
	}
	closeAll(listeners)
	return nil, errors.New("still could not bind()")
}

func (m *master) listen(config *config, listeners map[netip.AddrPort]net.Listener) error {
	for _, address := range config.addresses() {
		if m.servers[address] != nil || listeners[address] != nil {
			continue
		}
		listener, err := m.process.Listen("tcp", address)
		if err != nil {
			return fmt.Errorf("bind() to %s failed (%d: %w)", address, daemon.Errno(err), err)
		}
		listeners[address] = listener
	}
	return nil
}

func closeAll(listeners map[netip.AddrPort]net.Listener) {
	for _, listener := range listeners {
		_ = listener.Close()
	}
}

// createFiles creates the directories for temporary files, and opens the logs. This is where nginx fails if it does not run
// as root, or if the root file system is read-only.
func (m *master) createFiles(config *config) error {
	p := m.process
	for name := range strings.FieldsSeq(tempPaths) {
		kind, _, _ := strings.Cut(name, "_")
		dir := absolute(config.http.value(name, "/var/cache/nginx/"+kind+"_temp"))
		if err := p.Mkdir(dir, 0o700); err != nil && !errors.Is(err, memfs.ErrExist) {
			return failed("mkdir", dir, err)
		}
		if info, _ := p.Stat(dir); p.User.UID == 0 && info.UID != config.worker.UID {
			if err := p.Chown(dir, int64(config.worker.UID), -1); err != nil {
				return fmt.Errorf("chown(%q, %d) failed %s", dir, config.worker.UID, reason(err))
			}
		}
	}
	return m.openLogs(config)
}

// startWorker reports whether the worker could become its user. If not, the ports stay open, but nothing answers.
func (m *master) startWorker(config *config) bool {
	p := m.process
	m.log("notice", "start worker processes")
	if config.worker.UID != p.User.UID && !daemon.CanSwitchUser(p) {
		m.log("emerg", "setgid(%d) failed %s", config.worker.GID, reason(memfs.ErrNotPermitted))
		m.log("alert", "worker process %d exited with fatal code 2 and cannot be respawned", p.PID+1)
		return false
	}
	worker, err := daemon.StartWorker(p, config.worker, "nginx: worker process", workerMemory)
	if err != nil {
		m.log("alert", `fork() failed while spawning "worker process" (11: %v)`, err)
		return false
	}
	m.workerPID = worker.PID
	m.log("notice", "start worker process %d", worker.PID)
	return true
}

func (m *master) serve(listeners map[netip.AddrPort]net.Listener) {
	for address, listener := range listeners {
		m.servers[address] = httpserver.Start(m.process, port{listener, m}, m)
	}
}

// reload reads the configuration again. If that fails, the old one stays in use. nginx never reloads by itself, so a
// change to a mounted ConfigMap has no effect until this signal or a restart.
func (m *master) reload() {
	m.log("notice", "reconfiguring")
	config, err := load(m.process, m.source)
	if err != nil {
		reportFailure(m.process, err)
		return
	}
	listeners, err := m.open(config)
	if err != nil {
		m.process.Hold(-config.size)
		reportFailure(m.process, err)
		return
	}
	m.process.Hold(-m.config.Swap(config).size)
	m.serve(listeners)
	for address, server := range m.servers {
		if !slices.Contains(config.addresses(), address) {
			delete(m.servers, address)
			m.process.Go(func() { _ = server.Shutdown(m.process.Context()) })
		}
	}
}

// quit closes the ports, and exits once the requests in progress have been answered.
func (m *master) quit() {
	m.writeErrorLog(m.config.Load().main, m.workerPID, "notice", "gracefully shutting down")
	var finished sync.WaitGroup
	for _, server := range m.servers {
		finished.Go(func() { _ = server.Shutdown(m.process.Context()) })
	}
	m.process.Go(func() {
		finished.Wait()
		m.exit()
	})
}

func (m *master) exit() {
	m.log("notice", "exit")
	_ = m.process.Unlink(m.config.Load().pidFile())
	m.process.Exit(0)
}

// A port is a listener that uses TLS if the current configuration says so.
type port struct {
	net.Listener
	master *master
}

func (p port) Accept() (net.Conn, error) {
	conn, err := p.Listener.Accept()
	if err != nil {
		return nil, err
	}
	p.master.connections.Add(1)
	config := p.master.config.Load()
	listens := config.listensFor(daemon.AddrPort(conn.LocalAddr()))
	if !usesTLS(listens) {
		return conn, nil
	}
	return tls.Server(conn, &tls.Config{GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		return config.certificates[selectServer(listens, hello.ServerName)], nil
	}}), nil
}
