package loop

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"k8s.io/client-go/util/connrotation"

	"github.com/orrery-k8s/orrery/internal/story"
	"github.com/orrery-k8s/orrery/internal/timing"
	"github.com/orrery-k8s/orrery/internal/version"
)

// A Process is one component: its loops, and the caches and the connection that they share.
// Make the loops and caches first, and then call Run.
type Process struct {
	Log   story.Log
	Speed timing.Speed
	Host  string // where Events say that they come from, if anywhere

	// Patience, if set, is how long Run waits for the API server. After that the loops start without it, and must ask Filled.
	Patience time.Duration

	name     string
	config   *rest.Config
	http     *http.Client
	client   kubernetes.Interface // for the caches
	metadata metadata.Interface
	loops    []*Loop
	gate     gateCopy
	caches   map[cacheID]*informer
	dialer   *connrotation.Dialer
}

// NewProcess prepares a component that reaches the API server with config.
func NewProcess(name string, config *rest.Config, speed float64, log io.Writer) (*Process, error) {
	config = rest.CopyConfig(config)
	config.ContentType = runtime.ContentTypeProtobuf
	config.QPS = -1
	config.WarningHandler = rest.NoWarnings{}
	config.Proxy = func(*http.Request) (*url.URL, error) { return nil, nil } // a company's proxy has no part in a cluster
	if config.Dial == nil {
		config.Dial = (&net.Dialer{Timeout: 5 * time.Second}).DialContext
	}
	dialer := connrotation.NewDialer(config.Dial)
	config.Dial = dialer.DialContext
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return explainer{next} })
	connection, err := rest.HTTPClientFor(config)
	if err == nil {
		_, _, err = rest.DefaultServerUrlFor(config)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the kubeconfig: %w", err)
	}
	p := &Process{
		Log:    story.New(log),
		Speed:  timing.Speed(speed),
		name:   name,
		config: config,
		http:   connection,
		dialer: dialer,
		gate:   gateCopy{known: make(chan struct{})},
		caches: map[cacheID]*informer{},
	}
	p.client, p.metadata = p.clients(name)
	return p, nil
}

// clients returns clients that give an actor's name in their User-Agent.
func (p *Process) clients(actor string) (kubernetes.Interface, metadata.Interface) {
	named := &http.Client{Transport: transport.NewUserAgentRoundTripper(actor+"/"+version.Kubernetes, p.http.Transport)}
	typed, _ := kubernetes.NewForConfigAndClient(p.config, named) // NewProcess has checked all that could fail
	untyped, _ := metadata.NewForConfigAndClient(p.config, named)
	return typed, untyped
}

// Run fills the caches and then runs the loops, until the context ends. A loop that started on a half-filled cache
// would take what it has not seen yet for missing. The tasks run beside the loops.
func (p *Process) Run(ctx context.Context, tasks ...func(context.Context)) {
	for _, l := range p.loops {
		l.broadcaster.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: l.Client.CoreV1().Events("")})
		defer l.broadcaster.Shutdown()
		tasks = append(tasks, l.run)
	}
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { p.followGate(ctx) })
	for _, cache := range p.caches {
		running.Go(func() { cache.reflector.RunWithContext(ctx) })
	}
	p.awaitServer(ctx)
	if ctx.Err() != nil {
		return
	}
	if p.Filled() {
		p.Log.Tell(p.name, "has listed what it watches at %s, and begins", p.config.Host)
	} else {
		p.Log.Tell(p.name, "begins without an answer from %s", p.config.Host)
	}
	for _, task := range tasks {
		running.Go(func() { task(ctx) })
	}
}

func (p *Process) awaitServer(ctx context.Context) {
	if p.Patience > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, p.Patience)
		defer cancel()
	}
	for _, cache := range p.caches {
		cache.reach(ctx, 1)
	}
	select {
	case <-p.gate.known:
	case <-ctx.Done():
	}
}

// Filled reports whether every cache has had its first list, and it is known whether the cluster is paused.
func (p *Process) Filled() bool {
	for _, cache := range p.caches {
		if reached, _ := cache.has(1); !reached {
			return false
		}
	}
	select {
	case <-p.gate.known:
		return true
	default:
		return false
	}
}

// Reconnect drops the connection to the API server. One whose cable was cut looks no different from a quiet one.
func (p *Process) Reconnect() { p.dialer.CloseAll() }

// Insist calls try until it succeeds or the context ends. Components may start in any order, so none gives up on
// another that is not there yet.
func (p *Process) Insist(ctx context.Context, what string, try func() error) error {
	for wait := 10 * time.Millisecond; ; wait = min(wait*3/2, 2*time.Second) {
		err := try()
		if err == nil {
			return nil
		}
		if wait > 200*time.Millisecond && ctx.Err() == nil {
			p.Log.Tell(p.name, "cannot %s yet: %v", what, err)
		}
		if !timing.Sleep(ctx, wait) {
			return ctx.Err()
		}
	}
}
