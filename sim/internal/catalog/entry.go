package catalog

import (
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
)

// An Entry describes an image, much as a Dockerfile does. It is one YAML document.
type Entry struct {
	// ID is what other entries call this one in Base. An entry that has no names is only a base.
	ID string `yaml:"id"`
	// Names are repositories, such as "nginx" or "registry.k8s.io/pause".
	Names Words `yaml:"names"`
	// Tags are patterns with a shell's braces, such as "1.{25..29}{,-alpine}". The first entry that matches is used.
	Tags Words `yaml:"tags"`
	// Base has the IDs, or the names and tags, of the entries that this one adds to, in that order.
	Base Words `yaml:"base"`
	// Version is that of the tag "latest". $(VERSION) in the entry's Env and Files is replaced by the version of the tag.
	Version string `yaml:"version"`

	Config `yaml:",inline"`

	// Remove has the paths of files and directories of the bases that this image lacks.
	Remove Words `yaml:"remove"`
	// Programs has the programs of each directory. "sh=dash" is a file sh that runs the simulated program dash.
	Programs map[string]Words `yaml:"programs"`
	Files    []File           `yaml:"files"`
	Servers  []Server         `yaml:"servers"`

	source        source
	repositories  []string // the names, with their registries
	possibleBases Catalog

	mu     sync.Mutex
	images map[string]*Image // by version
}

// A Config is the part of an image that says what to run, and how. A real image has it as a JSON file.
type Config struct {
	User       string   `yaml:"user"`       // a name or a number, and optionally ":group"
	Entrypoint []string `yaml:"entrypoint"` // replaced by a container's command
	Cmd        []string `yaml:"cmd"`        // replaced by a container's args
	Env        []string `yaml:"env"`        // each as NAME=value
	WorkingDir string   `yaml:"workingDir"`
	Ports      []uint16 `yaml:"ports"` // only a hint, like a container's ports
	StopSignal string   `yaml:"stopSignal"`
}

// A File is a regular file, a symbolic link if it has Link, or a directory if its path ends with a slash.
type File struct {
	Path    string `yaml:"path"`
	Content string `yaml:"content"`
	Append  bool   `yaml:"append"` // whether Content is added to the base's file, as for a user in /etc/passwd
	Link    string `yaml:"link"`
	Mode    string `yaml:"mode"`  // in octal; by default 644, or 755 for a directory and a script with a #! line
	Owner   string `yaml:"owner"` // as numbers, such as "101:101"; by default root
}

// Words is a YAML list, or one string with spaces between the words. A comma may come before a space.
type Words []string

// UnmarshalYAML accepts both forms. It keeps a number as it was written, so the tag 1.20 does not become 1.2.
func (w *Words) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*w = strings.Fields(strings.ReplaceAll(node.Value, ", ", " "))
		return nil
	}
	return node.Decode((*[]string)(w))
}
