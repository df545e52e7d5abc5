package simnet

import (
	"context"
	"errors"
	"io"
	"net/netip"
	"slices"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

var (
	client = netip.MustParseAddr("10.244.1.2")
	server = netip.MustParseAddrPort("10.244.2.2:80")
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestADroppedPacketIsSentAgainAsLinuxDoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		var seconds []int
		drop := func(context.Context, Packet) (Stream, error) {
			seconds = append(seconds, int(time.Since(began).Seconds()))
			return nil, ErrDropped
		}
		_, err := Dial(t.Context(), drop, TCP, client, server)
		if want := []int{0, 1, 3, 7, 15, 31, 63}; !slices.Equal(seconds, want) {
			t.Errorf("sent at the seconds %v, want %v", seconds, want)
		}
		if !errors.Is(err, syscall.ETIMEDOUT) || time.Since(began) != 127*time.Second {
			t.Errorf("gave up after %v with %v", time.Since(began), err)
		}
	})
}

func TestOneDirectionCanEndFirst(t *testing.T) {
	listener := NewListener(TCP, server)
	conn, err := Dial(t.Context(), listener.Deliver, TCP, client, server)
	check(t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, "question")
	check(t, err)
	check(t, conn.CloseWrite())

	accepted, err := listener.Accept()
	check(t, err)
	if from := accepted.RemoteAddr().String(); from != conn.LocalAddr().String() || accepted.LocalAddr().String() != server.String() {
		t.Errorf("the server sees a connection from %s to %s", from, accepted.LocalAddr())
	}
	_, err = io.Copy(accepted, accepted)
	check(t, err)
	check(t, accepted.Close())
	if answer, _ := io.ReadAll(conn); string(answer) != "question" {
		t.Errorf("the client has received %q", answer)
	}

	check(t, listener.Close())
	_, err = Dial(t.Context(), listener.Deliver, TCP, client, server)
	if got, want := AsDialError(err, TCP, server).Error(), "dial tcp 10.244.2.2:80: connect: connection refused"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAUDPSocketOutlastsALostDatagram(t *testing.T) {
	listener := NewListener(UDP, server)
	attempts := 0
	dropTwice := func(ctx context.Context, packet Packet) (Stream, error) {
		attempts++
		if attempts <= 2 { // the dial, and the first datagram
			return nil, ErrDropped
		}
		return listener.Deliver(ctx, packet)
	}
	socket, err := Dial(t.Context(), dropTwice, UDP, client, server)
	check(t, err)
	defer socket.Close()
	for _, datagram := range []string{"lost", "first", "second"} {
		_, err = io.WriteString(socket, datagram)
		check(t, err)
	}
	flow, err := listener.Accept()
	check(t, err)
	defer flow.Close()
	for _, want := range []string{"first", "second"} {
		if got, _ := ReadDatagram(flow); string(got) != want {
			t.Errorf("the server has received %q, want %q", got, want)
		}
	}
}

func TestServersThatNeverAcceptLeaveRoomForOthers(t *testing.T) {
	total := 0
	for range 30 {
		listener := NewListener(TCP, server)
		defer listener.Close()
		before := total
		for {
			conn, err := listener.Deliver(t.Context(), Packet{Protocol: TCP, To: server})
			if err != nil {
				break
			}
			check(t, conn.Close())
			total++
		}
		if total == before || total > maxWaiting {
			t.Fatalf("%d connections wait at this listener, and %d at all", total-before, total)
		}
	}
}
