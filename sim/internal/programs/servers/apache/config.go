package apache

import (
	"net/netip"
	"path"
	"slices"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/servers/daemon"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

const serverRoot = "/usr/local/apache2"

type config struct {
	addresses     []netip.AddrPort
	documentRoot  string
	indexes       []string
	hasServerName bool
	worker        memfs.User
	pidFile       string

	errorLogPath, accessLogPath string
	logsCombined                bool

	// These have the settings of <Directory> sections, by path.
	isDenied, isListed map[string]bool
}

// A parser reads a configuration file.
type parser struct {
	*config
	process  *kernel.Process
	modules  []string // those that are loaded
	sections []section
}

// A section is a part of the file such as <Directory /srv> ... </Directory>.
type section struct {
	name, argument string
	isSkipped      bool
}

// ignoredDirectives change nothing that is simulated.
const ignoredDirectives = `serverroot serveradmin group loglevel allowoverride logformat typesconfig addtype scriptalias
	requestheader timeout keepalive keepalivetimeout maxkeepaliverequests enablesendfile enablemmap`

// readConfig ends the process if the configuration cannot be used.
func readConfig(p *kernel.Process, name string) *config {
	name = absolute(name)
	content, err := p.ReadFile(name)
	if err != nil {
		p.Exit(p.Fail(1, "Could not open configuration file %s: %v", name, err))
	}
	p.Hold(8 * int64(len(content)))
	c := &config{
		documentRoot: absolute("htdocs"),
		worker:       p.User,
		pidFile:      absolute("logs/httpd.pid"),
		errorLogPath: absolute("logs/error_log"),
		isDenied:     map[string]bool{},
		isListed:     map[string]bool{},
	}
	parser := &parser{config: c, process: p}
	for line := range strings.Lines(string(content)) {
		p.Work(kernel.StatementCost / 5)
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' && !parser.parseLine(line) {
			p.Exit(p.NotSimulated("httpd: the line '%s' in %s", line, name))
		}
	}
	if !slices.ContainsFunc(parser.modules, func(module string) bool { return strings.HasPrefix(module, "mpm_") }) {
		p.Eprintf("AH00534: httpd: Configuration error: No MPM loaded.\n")
		p.Exit(1)
	}
	if c.indexes == nil {
		c.indexes = []string{"index.html"}
	}
	return c
}

func absolute(name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(serverRoot, name)
}

// parseLine reports whether it has understood a line.
func (p *parser) parseLine(line string) bool {
	words := strings.Fields(strings.ReplaceAll(strings.TrimSuffix(line, ">"), `"`, ""))
	var current section
	if len(p.sections) > 0 {
		current = p.sections[len(p.sections)-1]
	}
	if len(words) == 1 && strings.EqualFold(words[0], "</"+current.name) && len(p.sections) > 0 {
		p.sections = p.sections[:len(p.sections)-1]
		return true
	}
	if len(words) < 2 {
		return false
	}
	name, opensSection := strings.CutPrefix(strings.ToLower(words[0]), "<")
	if !opensSection {
		return current.isSkipped || p.apply(name, words[1:], current)
	}
	opened := section{name: name, argument: words[1], isSkipped: current.isSkipped}
	if name == "ifmodule" {
		module, isNegated := strings.CutPrefix(words[1], "!")
		opened.isSkipped = opened.isSkipped || slices.Contains(p.modules, module) == isNegated
	}
	p.sections = append(p.sections, opened)
	return opened.isSkipped || name == "ifmodule" || name == "directory" || (name == "files" && words[1] == ".ht*")
}

func (p *parser) apply(name string, args []string, in section) bool {
	switch name {
	case "listen":
		text := strings.TrimPrefix(args[0], "*:")
		if !strings.Contains(text, ":") {
			text = "0.0.0.0:" + text
		}
		address, err := netip.ParseAddrPort(text)
		p.addresses = append(p.addresses, address)
		return err == nil && address.Port() != 0
	case "loadmodule":
		p.modules = append(p.modules, args[0])
	case "documentroot":
		p.documentRoot = absolute(args[0])
	case "directoryindex":
		p.indexes = append(p.indexes, args...)
	case "servername":
		p.hasServerName = true
	case "pidfile":
		p.pidFile = absolute(args[0])
	case "errorlog":
		p.errorLogPath = absolute(args[0])
	case "customlog":
		p.accessLogPath, p.logsCombined = absolute(args[0]), args[len(args)-1] == "combined"
		return len(args) == 2 && (p.logsCombined || args[1] == "common")
	case "user":
		user, found := daemon.LookupUser(p.process, args[0])
		if p.process.User.UID == 0 {
			p.worker = user
		}
		return found
	case "require":
		if in.name == "directory" {
			p.isDenied[absolute(in.argument)] = slices.Contains(args, "denied")
		}
		return args[0] == "all"
	case "options":
		p.isListed[absolute(in.argument)] = slices.Contains(args, "Indexes") || slices.Contains(args, "+Indexes")
		return in.name == "directory"
	default:
		return slices.Contains(strings.Fields(ignoredDirectives), name)
	}
	return true
}

// settingFor returns the setting of the innermost directory of a file that has one.
func settingFor(settings map[string]bool, name string) bool {
	for name = path.Clean(name); ; name = path.Dir(name) {
		if value, isSet := settings[name]; isSet || name == "/" {
			return value
		}
	}
}
