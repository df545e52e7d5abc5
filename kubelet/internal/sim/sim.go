// Package sim is a container runtime that starts no process, and whose containers can name no file of the host's.
//
// The kubelet cannot tell it from containerd, so everything above CRI is the real thing, without root and on any
// system. A "container" is a goroutine that acts out its command (package shell). docs/sim.md has the rules.
package sim

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"maps"
	"net/netip"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"k8s.io/apimachinery/pkg/labels"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/orrery-k8s/orrery/internal/version"
	"github.com/orrery-k8s/orrery/kubelet/internal/memfs"
)

// A Runtime is one simulated node.
type Runtime struct {
	name     string
	ip       netip.Addr
	podRange netip.Prefix
	loaded   func() []string
	disk     memfs.Tree
	network  network

	nodeDir, networkDir string // of the host's

	mu         sync.Mutex
	sandboxes  map[string]*sandbox
	containers map[string]*container
	pulled     map[string]bool
	lastIP     netip.Addr
	exited     func(labels map[string]string)
}

type sandbox struct {
	config  *runtimeapi.PodSandboxConfig
	created int64
	ip      netip.Addr // invalid once stopped
	network *network
}

// New returns an empty node whose pods get addresses from a range. loaded names the images put there by hand.
func New(name string, ip netip.Addr, podRange netip.Prefix, loaded func() []string) *Runtime {
	return &Runtime{
		name: name, ip: ip, disk: memfs.NewTree(memfs.NewDir()),
		podRange: podRange, loaded: loaded, lastIP: podRange.Addr().Next(), exited: func(map[string]string) {},
		sandboxes: map[string]*sandbox{}, containers: map[string]*container{}, pulled: map[string]bool{},
	}
}

func (r *Runtime) Version(context.Context, *runtimeapi.VersionRequest, ...grpc.CallOption) (*runtimeapi.VersionResponse, error) {
	return &runtimeapi.VersionResponse{RuntimeName: "sim", RuntimeVersion: version.Major + "." + version.Minor}, nil
}

func (r *Runtime) WatchExits(ctx context.Context, watching func() error, exited func(map[string]string)) error {
	r.mu.Lock()
	r.exited = exited
	r.mu.Unlock()
	if err := watching(); err != nil {
		return err
	}
	<-ctx.Done()
	return ctx.Err()
}

// Close ends every container.
func (r *Runtime) Close() error {
	r.killAll(func(*container) bool { return true })
	return nil
}

func (r *Runtime) RunPodSandbox(
	_ context.Context, request *runtimeapi.RunPodSandboxRequest, _ ...grpc.CallOption,
) (*runtimeapi.RunPodSandboxResponse, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	ip, ok := r.nextIP()
	if !ok {
		return nil, status.Errorf(codes.ResourceExhausted, "no IP addresses available in range %s", r.podRange)
	}
	id, s := newID(), &sandbox{config: request.Config, created: time.Now().UnixNano(), ip: ip, network: &network{}}
	for _, mapping := range s.config.PortMappings {
		s.network.declared = append(s.network.declared, int(mapping.ContainerPort))
	}
	if s.config.Linux.SecurityContext.NamespaceOptions.Network == runtimeapi.NamespaceMode_NODE {
		s.network = &r.network
	}
	r.sandboxes[id] = s
	return &runtimeapi.RunPodSandboxResponse{PodSandboxId: id}, nil
}

func (r *Runtime) sandbox(id string) (*sandbox, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if s := r.sandboxes[id]; s != nil {
		return s, nil
	}
	return nil, notFound(id)
}

// nextIP goes round the range as CNI's host-local does, so that a new pod does not get the address of the last.
func (r *Runtime) nextIP() (netip.Addr, bool) {
	taken := map[netip.Addr]bool{}
	for _, s := range r.sandboxes {
		taken[s.ip] = true
	}
	for range len(taken) + 1 {
		if r.lastIP = r.lastIP.Next(); !r.podRange.Contains(r.lastIP.Next()) {
			r.lastIP = r.podRange.Addr().Next().Next() // past the network's own address and the gateway's
		}
		if !taken[r.lastIP] {
			return r.lastIP, true
		}
	}
	return netip.Addr{}, false
}

func (r *Runtime) StopPodSandbox(
	_ context.Context, request *runtimeapi.StopPodSandboxRequest, _ ...grpc.CallOption,
) (*runtimeapi.StopPodSandboxResponse, error) {
	r.killAll(func(c *container) bool { return c.sandbox == request.PodSandboxId })
	r.mu.Lock()
	defer r.mu.Unlock()
	if s := r.sandboxes[request.PodSandboxId]; s != nil {
		s.ip = netip.Addr{}
	}
	return &runtimeapi.StopPodSandboxResponse{}, nil
}

func (r *Runtime) RemovePodSandbox(
	_ context.Context, request *runtimeapi.RemovePodSandboxRequest, _ ...grpc.CallOption,
) (*runtimeapi.RemovePodSandboxResponse, error) {
	r.killAll(func(c *container) bool { return c.sandbox == request.PodSandboxId })
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.containers, func(_ string, c *container) bool { return c.sandbox == request.PodSandboxId })
	delete(r.sandboxes, request.PodSandboxId)
	return &runtimeapi.RemovePodSandboxResponse{}, nil
}

func (r *Runtime) ListPodSandbox(
	_ context.Context, request *runtimeapi.ListPodSandboxRequest, _ ...grpc.CallOption,
) (*runtimeapi.ListPodSandboxResponse, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	reply, selector := &runtimeapi.ListPodSandboxResponse{}, labels.ValidatedSetSelector(request.GetFilter().GetLabelSelector())
	for id, s := range r.sandboxes {
		if selector.Matches(labels.Set(s.config.Labels)) {
			reply.Items = append(reply.Items, &runtimeapi.PodSandbox{
				Id: id, Metadata: s.config.Metadata, State: s.state(), CreatedAt: s.created, Labels: s.config.Labels,
			})
		}
	}
	return reply, nil
}

func (r *Runtime) PodSandboxStatus(
	_ context.Context, request *runtimeapi.PodSandboxStatusRequest, _ ...grpc.CallOption,
) (*runtimeapi.PodSandboxStatusResponse, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.sandboxes[request.PodSandboxId]
	if s == nil {
		return nil, notFound(request.PodSandboxId)
	}
	reply := &runtimeapi.PodSandboxStatus{Id: request.PodSandboxId, Metadata: s.config.Metadata, State: s.state()}
	if s.ip.IsValid() {
		reply.Network = &runtimeapi.PodSandboxNetworkStatus{Ip: s.ip.String()}
	}
	return &runtimeapi.PodSandboxStatusResponse{Status: reply}, nil
}

func (s *sandbox) state() runtimeapi.PodSandboxState {
	if s.ip.IsValid() {
		return runtimeapi.PodSandboxState_SANDBOX_READY
	}
	return runtimeapi.PodSandboxState_SANDBOX_NOTREADY
}

func newID() string {
	id := make([]byte, 32)
	rand.Read(id)
	return hex.EncodeToString(id)
}

func notFound(id string) error { return status.Errorf(codes.NotFound, "%s: not found", id) }
