package netclients

import (
	"context"
	"net/netip"
	"strconv"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
)

// ping needs no capability, because containerd lets every user of a pod send ICMP echo requests.
func ping(p *kernel.Process) int {
	flags := getopt.Parse(p, "4 n q c= i= w= W=")
	if len(flags.Operands) != 1 {
		return p.FailUsage("[-q] [-c CNT] [-i SECS] [-W SEC] [-w SEC] HOST")
	}
	count := mustParseNumber(p, flags.Value("c", "0"))
	lastWait := timeoutOf(float64(mustParseNumber(p, flags.Value("W", "10"))))
	deadline := timeoutOf(float64(mustParseNumber(p, flags.Value("w", "0"))))
	seconds, err := strconv.ParseFloat(flags.Value("i", "1"), 64)
	if err != nil || seconds < 0 {
		return p.Fail(1, "invalid number '%s'", flags.Value("i", ""))
	}
	interval := timeoutOf(max(seconds, 0.01))
	host := flags.Operands[0]
	address := mustResolve(p, host, host)

	ctx, cancel := context.WithTimeout(p.Context(), deadline)
	defer cancel()
	cancelOnInterrupt(ctx, p, cancel)
	p.Printf("PING %s (%s): 56 data bytes\n", host, address)
	var statistics pingStatistics
	for ctx.Err() == nil {
		next := time.After(interval)
		isLast := statistics.sent+1 == count
		wait := max(interval, time.Second)
		if isLast {
			wait = lastWait
		}
		if delay, isAnswered := echo(ctx, p, host, address, wait); isAnswered {
			if !flags.Has("q") {
				const format = "64 bytes from %s: seq=%d ttl=%d time=%.3f ms\n"
				p.Printf(format, address, statistics.sent, remainingHops(p, address), milliseconds(delay))
			}
			statistics.addReply(delay)
		}
		statistics.sent++
		if isLast {
			break
		}
		select {
		case <-next:
		case <-ctx.Done():
		}
	}
	statistics.print(p, host)
	if statistics.received == 0 || (flags.Has("w") && statistics.received < count) {
		return 1
	}
	return 0
}

// cancelOnInterrupt makes Ctrl-C end a context, and not the process.
func cancelOnInterrupt(ctx context.Context, p *kernel.Process, cancel context.CancelFunc) {
	interrupts := make(chan kernel.Signal, 1)
	p.Notify(interrupts, kernel.SIGINT)
	p.Go(func() {
		defer cancel()
		select {
		case <-interrupts:
		case <-ctx.Done():
		}
	})
}

// echo sends one request, and returns how long the reply has taken.
func echo(ctx context.Context, p *kernel.Process, host string, address netip.Addr, wait time.Duration) (time.Duration, bool) {
	p.Work(kernel.StatementCost)
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	start := time.Now()
	conn, err := p.Dial(ctx, "icmp", netip.AddrPortFrom(address, 0))
	exitIfOutside(p, host, err)
	if err != nil {
		return 0, false
	}
	defer conn.Close()
	return time.Since(start), true
}

// remainingHops returns the TTL of a reply. It starts at 64, and each node that routes the packet subtracts one.
func remainingHops(p *kernel.Process, from netip.Addr) int {
	if subnet, _ := p.Container.Network.Interface(); from.IsLoopback() || subnet.Contains(from) {
		return 64
	}
	return 62
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

type pingStatistics struct {
	sent, received           int
	shortest, longest, total time.Duration
}

func (s *pingStatistics) addReply(delay time.Duration) {
	if s.received == 0 || delay < s.shortest {
		s.shortest = delay
	}
	s.longest = max(s.longest, delay)
	s.total += delay
	s.received++
}

func (s *pingStatistics) print(p *kernel.Process, host string) {
	p.Printf("\n--- %s ping statistics ---\n", host)
	loss := (s.sent - s.received) * 100 / max(s.sent, 1)
	p.Printf("%d packets transmitted, %d packets received, %d%% packet loss\n", s.sent, s.received, loss)
	if s.received > 0 {
		average := milliseconds(s.total) / float64(s.received)
		p.Printf("round-trip min/avg/max = %.3f/%.3f/%.3f ms\n", milliseconds(s.shortest), average, milliseconds(s.longest))
	}
}
