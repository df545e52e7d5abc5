package daemon

import (
	"encoding/json"
	"net/netip"
	"path"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
)

// A Database is all that a simulated SQL server stores. The image's entrypoint writes it only into an empty data
// directory. So a new password in a Secret has no effect on a volume that already has data.
type Database struct {
	Passwords map[string]string // by user
	Names     []string          // of the databases
	TrustsAll bool              // whether it lets in everyone without a password
}

const databaseFile = "simulated.json"

// Write stores the database in a data directory.
func (d Database) Write(p *kernel.Process, dir string) error {
	content, err := json.Marshal(d)
	if err != nil {
		return err
	}
	return p.WriteFile(path.Join(dir, databaseFile), content)
}

// ReadDatabase reads what Write has stored.
func ReadDatabase(p *kernel.Process, dir string) (Database, error) {
	var d Database
	content, err := p.ReadFile(path.Join(dir, databaseFile))
	if err != nil {
		return d, err
	}
	p.Hold(8 * int64(len(content)))
	return d, json.Unmarshal(content, &d)
}

// GetenvOrFile returns an environment variable, or the content of the file that the variable NAME_FILE names.
func GetenvOrFile(p *kernel.Process, name string) string {
	file := p.Getenv(name + "_FILE")
	if file == "" {
		return p.Getenv(name)
	}
	content, err := p.ReadFile(file)
	if err != nil {
		p.Exit(p.Fail(1, "%s: %v", file, err))
	}
	return strings.TrimRight(string(content), "\n")
}

// DeclineInitScripts says so if there are scripts that the real image would run on a new database.
func DeclineInitScripts(p *kernel.Process) {
	const dir = "/docker-entrypoint-initdb.d"
	if names, _ := p.ReadDir(dir); len(names) > 0 {
		p.NotSimulated("running the scripts in %s", dir)
	}
}

// IsProbeQuery reports whether a statement is "SELECT 1", the only one that is simulated.
func IsProbeQuery(statement string) bool {
	return strings.EqualFold(strings.Join(strings.Fields(strings.Trim(statement, "; \n\x00")), " "), "select 1")
}

// The kernel has no Unix sockets. In the place of one, a server writes a file with its local TCP address.

// WriteSocketFile creates the file that stands for a Unix socket.
func WriteSocketFile(p *kernel.Process, name string, address netip.AddrPort) error {
	if address.Addr().IsUnspecified() {
		address = netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), address.Port())
	}
	return p.WriteFile(name, []byte(address.String()))
}

// DialSocketFile connects to the server that has written a file with WriteSocketFile.
func DialSocketFile(p *kernel.Process, name string) (kernel.Conn, error) {
	content, err := p.ReadFile(name)
	if err != nil {
		return nil, err
	}
	address, err := netip.ParseAddrPort(string(content))
	if err != nil {
		return nil, kernel.ErrRefused
	}
	return p.Dial(p.Context(), "tcp", address)
}

// ListenAddress returns the address for a server's settings. The host may also be "*" or "localhost".
func ListenAddress(host, port string) (netip.AddrPort, bool) {
	host = strings.NewReplacer("*", "0.0.0.0", "::", "0.0.0.0", "localhost", "127.0.0.1").Replace(host)
	address, err := netip.ParseAddrPort(host + ":" + port)
	return address, err == nil && address.Port() != 0
}
