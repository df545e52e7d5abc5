package sim

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"net/netip"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/orrery-k8s/orrery/internal/local/simnet/nodeswitch"
	"github.com/orrery-k8s/orrery/internal/version"
	"github.com/orrery-k8s/orrery/sim/internal/imagestore"
	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/router"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

// Options configures a simulated machine.
type Options struct {
	NodeName string
	NodeIP   netip.Addr
	PodCIDR  netip.Prefix // the range that the node's pods get their addresses from

	// Switch connects the node to the rest of the cluster, and has the rules of its proxy. Without it, pods can reach only
	// themselves. APIServer is the host and port that their connections to the API server lead to.
	Switch    *nodeswitch.Switch
	APIServer string

	// ImageDir is the host's directory for the files from "orrery image load", and for the answers of registries. It may be
	// empty. IsOnline says whether registries may be asked. If it is nil, they never are.
	ImageDir string
	IsOnline func() bool

	// NodeDir and NetworkDir are directories of the host. They store the node's own volumes, and the network disks that
	// all nodes share. If NodeDir is empty, all files are lost when the process ends.
	NodeDir, NetworkDir string
}

// A Machine is one simulated node. It implements cri.Runtime and host.Host.
type Machine struct {
	nodeName string
	podCIDR  netip.Prefix
	images   *imagestore.Store
	router   *router.Router
	node     *kernel.Node

	nodeFS              memfs.Tree  // the node's file system
	filePool            *memfs.Pool // the memory for all volumes and writable layers
	nodeDir, networkDir string      // as in Options

	disksMu   sync.Mutex
	disks     map[string]*memfs.File // the provisioned disks that have been mounted, by their directory on the host
	emptyDirs map[string]bool        // the emptyDir volumes that are stored on the host, by their path on the node

	mu         sync.Mutex
	sandboxes  map[string]*sandbox   // by ID
	containers map[string]*container // by ID
	lastIP     netip.Addr            // the pod IP that was allocated last
	onExit     func(labels map[string]string)
}

// NewMachine returns a simulated machine with no containers. It has the volumes that are stored in options.NodeDir,
// as a real machine has its disk after a reboot.
func NewMachine(options Options) *Machine {
	m := &Machine{
		nodeName:   options.NodeName,
		node:       kernel.NewNode(4, 8<<30),
		podCIDR:    options.PodCIDR,
		images:     imagestore.New(options.ImageDir, options.IsOnline),
		filePool:   memfs.NewPool(maxNodeBytes),
		nodeDir:    options.NodeDir,
		networkDir: options.NetworkDir,
		disks:      map[string]*memfs.File{},
		emptyDirs:  map[string]bool{},
		sandboxes:  map[string]*sandbox{},
		containers: map[string]*container{},
		lastIP:     options.PodCIDR.Addr().Next(), // the gateway's address, so the first pod gets the one after it
		onExit:     func(map[string]string) {},
	}
	m.router = router.New(router.Options{
		NodeIP:    options.NodeIP,
		PodCIDR:   options.PodCIDR,
		Switch:    options.Switch,
		APIServer: options.APIServer,
	})
	if m.nodeDir == "" {
		m.mountRoot(memfs.NewDir())
		return m
	}
	m.mountRoot(memfs.NewPersistentDir(&volumeLog{dir: m.rootLogDir()}))
	m.restoreEmptyDirs()
	return m
}

// Version names the runtime. The name appears in the node's status, and in each container ID as "sim://".
func (m *Machine) Version(context.Context, *runtimeapi.VersionRequest, ...grpc.CallOption) (*runtimeapi.VersionResponse, error) {
	return &runtimeapi.VersionResponse{RuntimeName: "sim", RuntimeVersion: version.Major + "." + version.Minor}, nil
}

// Status reports which of CRI's optional features the runtime has.
func (m *Machine) Status(context.Context, *runtimeapi.StatusRequest, ...grpc.CallOption) (*runtimeapi.StatusResponse, error) {
	return &runtimeapi.StatusResponse{Features: &runtimeapi.RuntimeFeatures{SupplementalGroupsPolicy: true}}, nil
}

// WatchExits calls onExit with the labels of each container that exits, and returns when the context ends. It calls
// onWatching first, as soon as no exit can be missed.
func (m *Machine) WatchExits(ctx context.Context, onWatching func() error, onExit func(map[string]string)) error {
	m.mu.Lock()
	m.onExit = onExit
	m.mu.Unlock()
	if err := onWatching(); err != nil {
		return err
	}
	<-ctx.Done()
	return ctx.Err()
}

// Close kills every container, and disconnects the node.
func (m *Machine) Close() error {
	m.killContainers(func(*container) bool { return true })
	m.router.Close()
	return nil
}

// newID returns an ID for a sandbox or a container. Like containerd's IDs, it has 64 hexadecimal digits.
func newID() string {
	id := make([]byte, 32)
	rand.Read(id)
	return hex.EncodeToString(id)
}

// notFound returns the gRPC error for an unknown ID.
func notFound(id string) error { return status.Errorf(codes.NotFound, "%s: not found", id) }
