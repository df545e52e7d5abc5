package nginx

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/netip"
	"path"
	"regexp"
	"slices"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/servers/daemon"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

// A directive is one statement of the configuration, such as "root /srv;". A block, such as "server { ... }", also has
// the directives inside it.
type directive struct {
	name     string
	args     []string
	file     string
	line     int
	parent   *directive
	children []*directive

	pattern     *regexp.Regexp // of a location or a rewrite
	patternSize int
	upstream    *upstream // of an upstream block, a proxy_pass or a resolver
}

// own returns the block's directives with a name.
func (d *directive) own(name string) []*directive {
	var found []*directive
	for _, child := range d.children {
		if child.name == name {
			found = append(found, child)
		}
	}
	return found
}

// inherited returns the directives with a name from the innermost block that has any. So one add_header in a location
// hides all those of its server.
func (d *directive) inherited(name string) []*directive {
	for block := d; block != nil; block = block.parent {
		if found := block.own(name); len(found) > 0 {
			return found
		}
	}
	return nil
}

// value returns the first argument of an inherited directive.
func (d *directive) value(name, fallback string) string {
	if found := d.inherited(name); len(found) > 0 {
		return found[0].args[0]
	}
	return fallback
}

// locate adds the place of a directive to an error.
func (d *directive) locate(err error) error {
	if d.file == "" {
		return fmt.Errorf("%w in command line", err)
	}
	return fmt.Errorf("%w in %s:%d", err, d.file, d.line)
}

// A source says where the configuration comes from.
type source struct {
	file  string
	extra string // the directives of the flag -g
}

// A config is a configuration that has been checked.
type config struct {
	main         *directive
	http         *directive // an empty block if there is none
	files        []string
	logs         []string
	listens      []listen
	certificates map[*directive]*tls.Certificate // by server
	worker       memfs.User
	size         int64 // about how much memory it takes
}

// A listen says that a server answers at an address.
type listen struct {
	address          netip.AddrPort
	server           *directive
	isDefault, isTLS bool
}

func (c *config) pidFile() string { return absolute(c.main.value("pid", defaultPIDFile)) }

// A loader reads a configuration.
type loader struct {
	*config
	process *kernel.Process
	dir     string       // what the paths of includes and certificates are relative to
	all     []*directive // in the order of reading
	defined []string     // the variables that the configuration sets
}

// load reads and checks a configuration. Its size counts as memory that the process holds.
func load(p *kernel.Process, source source) (*config, error) {
	c := &config{main: &directive{name: "main"}, certificates: map[*directive]*tls.Certificate{}, worker: p.User}
	l := &loader{config: c, process: p, dir: path.Dir(source.file)}
	if user, found := daemon.LookupUser(p, "nginx"); found && p.User.UID == 0 {
		c.worker = user
	}
	if err := l.loadAll(source); err != nil {
		p.Hold(-c.size)
		return nil, err
	}
	return c, nil
}

func (l *loader) loadAll(source source) error {
	if err := l.parseBlock(&scanner{text: source.extra}, l.main, 0, false); err != nil {
		return err
	}
	if err := l.parseFile(source.file, nil, l.main, 0); err != nil {
		return err
	}
	if len(l.main.own("events")) == 0 {
		return errors.New(`no "events" section in configuration`)
	}
	if l.http == nil {
		l.http = &directive{name: "http", parent: l.main}
	}
	for _, d := range l.all {
		if err := l.checkReferences(d); err != nil {
			return err
		}
	}
	return l.checkServers()
}

func (l *loader) hold(size int) {
	l.process.Hold(int64(size))
	l.size += int64(size)
}

func (l *loader) readFile(name string) ([]byte, error) {
	content, err := l.process.ReadFile(name)
	l.size += int64(len(content))
	return content, err
}

// resolve makes the path of an include or a certificate absolute.
func (l *loader) resolve(name string) string {
	if path.IsAbs(name) {
		return name
	}
	return path.Join(l.dir, name)
}

// addresses returns the addresses to listen on. A port that is open on all addresses needs no other socket.
func (c *config) addresses() []netip.AddrPort {
	var addresses []netip.AddrPort
	for _, listen := range c.listens {
		all := daemon.AllAddresses(listen.address.Port())
		isCovered := listen.address != all && len(c.listensOn(all)) > 0
		if !isCovered && !slices.Contains(addresses, listen.address) {
			addresses = append(addresses, listen.address)
		}
	}
	return addresses
}

func (c *config) listensOn(address netip.AddrPort) []listen {
	return slices.DeleteFunc(slices.Clone(c.listens), func(l listen) bool { return l.address != address })
}

// listensFor returns the listens for the local address of a connection.
func (c *config) listensFor(local netip.AddrPort) []listen {
	if exact := c.listensOn(local); len(exact) > 0 {
		return exact
	}
	return c.listensOn(daemon.AllAddresses(local.Port()))
}

func usesTLS(listens []listen) bool {
	return slices.ContainsFunc(listens, func(l listen) bool { return l.isTLS })
}
