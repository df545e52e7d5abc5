package netstack

import (
	"context"
	"errors"
	"net/netip"
	"sync/atomic"
	"testing"

	"github.com/orrery-k8s/orrery/internal/local/simnet"
	"github.com/orrery-k8s/orrery/sim/internal/kernel"
)

func TestOnePodCannotTakeAllConnectionsOfItsNode(t *testing.T) {
	answer := func(context.Context, simnet.Packet) (simnet.Stream, error) { return simnet.AnswerPing() }
	config := Config{Send: answer, Connections: new(atomic.Int64)}
	for _, want := range []int{maxConnectionsOfPod, maxConnectionsOfPod, maxConnectionsOfNode - 2*maxConnectionsOfPod} {
		pod := New(config)
		for {
			conn, err := pod.Dial(t.Context(), simnet.TCP, netip.MustParseAddrPort("10.244.1.2:80"))
			if errors.Is(err, kernel.ErrTooManyFiles) {
				break
			}
			if err != nil {
				t.Fatal(err)
			}
			defer conn.Close()
		}
		if got := len(pod.Sockets()); got != want {
			t.Errorf("the pod has %d connections, want %d", got, want)
		}
	}
}
