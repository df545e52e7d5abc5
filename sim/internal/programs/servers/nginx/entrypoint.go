package nginx

import (
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/servers/daemon"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

// Entrypoint is the image's /docker-entrypoint.sh. Before it becomes nginx, it runs the scripts in /docker-entrypoint.d.
// A container's command replaces it, and then templates are not filled in.
func Entrypoint(p *kernel.Process) int {
	command := p.Args[1:]
	if len(command) == 0 || command[0] != "nginx" {
		return daemon.Exec(p, command)
	}
	const dir = "/docker-entrypoint.d/"
	names, _ := p.ReadDir(dir)
	if len(names) == 0 {
		say(p, "%s: No files found in %s, skipping configuration", p.Args[0], dir)
		return daemon.Exec(p, command)
	}
	say(p, "%s: %s is not empty, will attempt to perform configuration", p.Args[0], dir)
	say(p, "%s: Looking for shell scripts in %s", p.Args[0], dir)
	for _, name := range names {
		file := dir + name
		switch {
		case strings.HasPrefix(name, ".."):
		case path.Ext(name) == ".envsh":
			return p.NotSimulated("a script that sets nginx's environment, such as %s", file)
		case path.Ext(name) != ".sh":
			say(p, "%s: Ignoring %s", p.Args[0], file)
		case p.Access(file, memfs.MayExecute) != nil:
			say(p, "%s: Ignoring %s, not executable", p.Args[0], file)
		default:
			say(p, "%s: Launching %s", p.Args[0], file)
			if code := p.Run(kernel.Command{Args: []string{file}}); code != 0 {
				return code
			}
		}
	}
	say(p, "%s: Configuration complete; ready for start up", p.Args[0])
	return daemon.Exec(p, command)
}

func say(p *kernel.Process, format string, args ...any) {
	if p.Getenv("NGINX_ENTRYPOINT_QUIET_LOGS") == "" {
		p.Printf(format+"\n", args...)
	}
}

// packagedComment begins the default.conf of the catalog's images.
const packagedComment = "# The image's default server."

// ListenOnIPv6 is the script that adds an IPv6 address to the image's own default.conf. Its message about a read-only
// file system is harmless, although it is often the first thing that a learner suspects.
func ListenOnIPv6(p *kernel.Process) int {
	const file = "/etc/nginx/conf.d/default.conf"
	content, err := p.ReadFile(file)
	before, after, _ := strings.Cut(string(content), "listen")
	port, rest, _ := strings.Cut(after, ";")
	switch {
	case err != nil:
		say(p, "%s: info: %s is not a file or does not exist", p.Name(), file)
	case p.Access(file, memfs.MayWrite) != nil:
		say(p, "%s: info: can not modify %s (read-only file system?)", p.Name(), file)
	case strings.Contains(rest, "listen  [::]:"):
		say(p, "%s: info: IPv6 listen already enabled", p.Name())
	case !strings.HasPrefix(before, packagedComment):
		say(p, "%s: info: %s differs from the packaged version", p.Name(), file)
	default:
		say(p, "%s: info: Getting the checksum of %s", p.Name(), file)
		changed := before + "listen" + port + ";\n    listen  [::]:" + strings.TrimSpace(port) + ";" + rest
		if err := p.WriteFile(file, []byte(changed)); err != nil {
			return p.Fail(1, "%s: %v", file, err)
		}
		say(p, "%s: info: Enabled listen on IPv6 in %s", p.Name(), file)
	}
	return 0
}

// FillInTemplates is the script that copies /etc/nginx/templates/*.template to /etc/nginx/conf.d. It replaces the
// environment variables that are set, and leaves nginx's own variables alone.
func FillInTemplates(p *kernel.Process) int {
	setting := func(name, fallback string) string {
		if value := p.Getenv("NGINX_ENVSUBST_" + name); value != "" {
			return value
		}
		return fallback
	}
	from, to := setting("TEMPLATE_DIR", "/etc/nginx/templates"), setting("OUTPUT_DIR", "/etc/nginx/conf.d")
	names, err := p.ReadDir(from)
	if err != nil {
		return 0
	}
	filterText := setting("FILTER", "")
	filter, _, err := compilePattern(filterText)
	if err != nil {
		return p.NotSimulated("NGINX_ENVSUBST_FILTER=%s", filterText)
	}
	if p.Access(to, memfs.MayWrite) != nil {
		say(p, "%s: ERROR: %s exists, but %s is not writable", p.Name(), from, to)
		return 0
	}
	for _, name := range names {
		file := path.Join(from, name)
		output, isTemplate := strings.CutSuffix(path.Join(to, name), setting("TEMPLATE_SUFFIX", ".template"))
		if info, _ := p.Stat(file); info.IsDir() && !strings.HasPrefix(name, "..") {
			return p.NotSimulated("a directory in %s", from)
		}
		if !isTemplate {
			continue
		}
		say(p, "%s: Running envsubst on %s to %s", p.Name(), file, output)
		content, err := p.ReadFile(file)
		if err != nil {
			return p.Fail(1, "cannot open %s: %v", file, err)
		}
		if err := p.WriteFile(output, []byte(substitute(p, string(content), filter))); err != nil {
			return p.Fail(1, "cannot create %s: %v", output, err)
		}
	}
	return 0
}

func substitute(p *kernel.Process, text string, filter *regexp.Regexp) string {
	p.Work(time.Duration(len(text)) * 200 * time.Nanosecond)
	return variablePattern().ReplaceAllStringFunc(text, func(reference string) string {
		name := strings.Trim(reference, "${}")
		value, isSet := p.LookupEnv(name)
		if !isSet || !filter.MatchString(name) {
			return reference
		}
		p.Hold(int64(len(value)))
		return value
	})
}
