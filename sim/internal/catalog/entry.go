package catalog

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

	source source
}

// A Config is the part of an image that says what to run, and how. A real image has it as a JSON file.
type Config struct {
	User       string   `yaml:"user" json:"user,omitempty"`             // a name or a number, and optionally ":group"
	Entrypoint []string `yaml:"entrypoint" json:"entrypoint,omitempty"` // replaced by a container's command
	Cmd        []string `yaml:"cmd" json:"cmd,omitempty"`               // replaced by a container's args
	Env        []string `yaml:"env" json:"env,omitempty"`               // each as NAME=value
	WorkingDir string   `yaml:"workingDir" json:"workingDir,omitempty"`
	Ports      []uint16 `yaml:"ports" json:"ports,omitempty"` // only a hint, like a container's ports
	StopSignal string   `yaml:"stopSignal" json:"stopSignal,omitempty"`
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
