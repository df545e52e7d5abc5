package imagestore

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/orrery-k8s/orrery/sim/internal/catalog"
	"github.com/orrery-k8s/orrery/sim/internal/standin"
)

// An Image is what a container is created from.
type Image struct {
	catalog.Config                // the real one, as far as it is known
	Content        *catalog.Image // the files and the programs

	ID            string
	Size          int64
	HasRealConfig bool
	IsStandIn     bool

	origin origin
}

// newImage combines what the catalog has, which is nil for an unknown image, with the real configuration.
func newImage(id string, content *catalog.Image, known origin) *Image {
	image := &Image{ID: id, Content: content, Size: known.size, HasRealConfig: known.config != nil, origin: known}
	if content == nil {
		image.Content, image.IsStandIn = catalog.StandIn(), true
	}
	image.Config = image.Content.Config
	if known.config != nil {
		image.useRealConfig(known.config)
	}
	return image
}

func (i *Image) useRealConfig(config *ocispec.ImageConfig) {
	i.User, i.WorkingDir, i.StopSignal = config.User, config.WorkingDir, config.StopSignal
	i.Env = slices.Clone(i.Env)
	for _, variable := range config.Env {
		if strings.Contains(variable, "=") {
			i.Env = catalog.SetEnv(i.Env, variable)
		}
	}
	i.Ports = nil
	for name := range config.ExposedPorts {
		if port, err := strconv.ParseUint(strings.TrimSuffix(name, "/tcp"), 10, 16); err == nil && port > 0 {
			i.Ports = append(i.Ports, uint16(port))
		}
	}
	slices.Sort(i.Ports)
	if i.IsStandIn || i.simulatesCommandOf(config) {
		i.Entrypoint, i.Cmd = config.Entrypoint, config.Cmd
	}
}

// simulatesCommandOf reports whether the catalog has the programs that a real configuration starts. If it does not, the real
// image has changed, or the entry describes it more simply. The entry's own command is then the better one.
func (i *Image) simulatesCommandOf(config *ocispec.ImageConfig) bool {
	command := slices.Concat(config.Entrypoint, config.Cmd)
	if len(command) == 0 {
		return true
	}
	if isWrapper(command) && len(command) > 1 && !strings.HasPrefix(command[1], "-") && !i.Content.Simulates(command[1]) {
		return false
	}
	return i.Content.Simulates(command[0])
}

// Command returns what a container runs. Its command replaces the image's entrypoint, and its args replace the image's cmd.
// A container that has only a command drops the image's cmd too.
func (i *Image) Command(command, args []string) []string {
	if len(command) > 0 {
		return slices.Concat(command, args)
	}
	if len(args) == 0 {
		args = i.Cmd
	}
	if !i.IsStandIn {
		return slices.Concat(i.Entrypoint, args)
	}
	// "kubectl run --image=python -- sleep 3600" is meant to run sleep.
	if len(args) > 0 && i.Content.HasCommand(args[0]) && (len(i.Entrypoint) == 0 || isWrapper(i.Entrypoint)) {
		return args
	}
	if len(i.Entrypoint) == 0 && (len(args) == 0 || strings.HasPrefix(args[0], "-")) {
		return slices.Concat([]string{standin.MainProgram}, args)
	}
	return slices.Concat(i.Entrypoint, args)
}

// isWrapper reports whether an entrypoint follows the custom of preparing the container, and then running its arguments.
func isWrapper(entrypoint []string) bool {
	name := path.Base(entrypoint[0])
	return strings.Contains(name, "entrypoint") || name == "tini" || name == "dumb-init"
}

// Notice tells the user that an image has a stand-in. It is empty for any other image.
func (i *Image) Notice() string {
	const consequence = "A stand-in takes the place of its programs: it passes probes, completes in a Job, and does none of their work."
	switch {
	case !i.IsStandIn:
		return ""
	case i.origin.exists:
		return fmt.Sprintf("The image %q exists, but the simulator cannot run it. %s", i.origin.name, consequence)
	}
	notice := fmt.Sprintf("The simulator does not know the image %q, and has assumed that it exists. %s", i.origin.name, consequence)
	if similar := catalog.Builtin().SimilarName(i.origin.name); similar != "" {
		notice += " Did you mean " + similar + "?"
	}
	return notice
}
