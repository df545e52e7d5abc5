// Package images builds Orrery's built-in container images, and handles image names and archives.
//
// An image consists of layers, which are tar archives of files, and a JSON configuration that says what to run. All
// built-in images have the same single layer, with the host's busybox. So no lesson needs a download.
package images

import (
	"strings"

	"github.com/distribution/reference"
)

// SandboxRegistry is a host name that can never exist: RFC 2606 reserves ".invalid" for that.
const SandboxRegistry = "orrery.invalid"

// Sandbox is the image of the pause container, which keeps a pod's namespaces alive while its other containers exit and
// restart. containerd pulls this image by itself if it is missing, so it has a name under which nobody can publish.
const Sandbox = SandboxRegistry + "/pause:latest"

// BuiltinCommands maps the name of each built-in image to its default command.
var BuiltinCommands = map[string][]string{
	Sandbox:                           {"sleep", "inf"},
	"docker.io/orrery/pause:latest":   {"sleep", "inf"},
	"docker.io/orrery/busybox:latest": {"sh"},
	"docker.io/orrery/hello:v1":       helloCommand("v1"),
	"docker.io/orrery/hello:v2":       helloCommand("v2"),
}

// helloCommand returns the command of a web server that answers with its pod's name and a version. It exits at once on
// SIGTERM, so that a rolling update does not wait for the grace period.
func helloCommand(version string) []string {
	return []string{"sh", "-c", `trap 'exit 0' TERM; echo "Hello from $HOSTNAME, version ` + version + `" >/www/index.html; ` +
		`echo "serving ` + version + ` on port 80"; httpd -f -v -h /www & wait`}
}

// Normalize adds the default registry and tag to an image name: "nginx" becomes "docker.io/library/nginx:latest".
func Normalize(name string) (string, error) {
	named, err := reference.ParseDockerRef(name)
	if err != nil {
		return "", err
	}
	return named.String(), nil
}

// NeverPulled reports whether an image must never be pulled. Orrery does not own the name "orrery" on Docker Hub, and an image
// that somebody else publishes there must not replace a built-in one.
func NeverPulled(normalized string) bool {
	return strings.HasPrefix(normalized, "docker.io/orrery/") || normalized == Sandbox
}

// IsCatalogFile reports whether a file's name is that of entries for the catalog of simulated images, and not of an archive.
func IsCatalogFile(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, ".yaml") || strings.HasSuffix(name, ".yml")
}
