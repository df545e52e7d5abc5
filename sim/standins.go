package sim

import (
	"slices"

	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/orrery-k8s/orrery/internal/node/cri"
	"github.com/orrery-k8s/orrery/sim/internal/imagestore"
	"github.com/orrery-k8s/orrery/sim/internal/standin"
)

// newStandIn returns what takes the place of a container's unknown programs, or nil if its image is in the catalog.
func newStandIn(s *sandbox, config *runtimeapi.ContainerConfig, image *imagestore.Image) *standin.StandIn {
	if !image.IsStandIn {
		return nil
	}
	standIn := &standin.StandIn{Image: image.ID, IsTask: config.Annotations[cri.TaskAnnotation] != "", IsInteractive: config.Stdin}

	// An image's ports are those of its own command. With other arguments, the program may listen anywhere.
	if len(image.Ports) == 0 || len(config.Command)+len(config.Args) > 0 {
		return standIn
	}
	standIn.Ports = slices.Clone(image.Ports)
	for _, mapping := range s.config.PortMappings {
		if port := uint16(mapping.ContainerPort); mapping.Protocol == runtimeapi.Protocol_TCP && !slices.Contains(standIn.Ports, port) {
			standIn.Ports = append(standIn.Ports, port)
		}
	}
	return standIn
}
