package nft

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// TestAnInterpreterFollowsTheRuleFile changes the destinations of some addresses at random, often enough for the file to
// be compacted. After each change, a packet must go where the latest rules say.
func TestAnInterpreterFollowsTheRuleFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rules")
	interpreter := NewInterpreter(path)
	defer interpreter.Close()
	if verdict := interpreter.Run(Forward, &Packet{}); verdict != Drop {
		t.Errorf("without rules, the verdict on a forwarded packet is %v", verdict)
	}

	table := NewTable("test", NewRuleFile(path))
	base := NewPart()
	base.Add(Prerouting, Rule{Action: VerdictMap, Target: ByAddress}, Rule{Action: Reject})
	if err := table.Reset(map[string]Part{"": base}); err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(1, 2))
	address := func() netip.Addr { return netip.AddrFrom4([4]byte{10, 96, 0, byte(random.IntN(8))}) }
	want := map[netip.Addr]netip.AddrPort{}
	for range 3000 {
		ip, part := address(), NewPart()
		delete(want, ip)
		if random.IntN(4) > 0 {
			want[ip] = netip.AddrPortFrom(address(), uint16(1+random.IntN(1000)))
			chain := fmt.Sprint(ip, "/", random.IntN(2))
			part.Entries[Key{IP: ip}] = chain
			part.Sets[chain] = Set{Destinations: []Destination{{Address: want[ip]}}}
			part.Add(chain, Rule{Protocol: corev1.ProtocolTCP, Action: RandomDNAT, Target: chain})
		}
		if err := table.Replace(ip.String(), part); err != nil {
			t.Fatal(err)
		}

		ip = address()
		packet := Packet{Protocol: corev1.ProtocolTCP, To: netip.AddrPortFrom(ip, 80)}
		verdict := interpreter.Run(Prerouting, &packet)
		if destination, found := want[ip]; found != (verdict == Accept) || (found && packet.To != destination) {
			t.Fatalf("a packet to %s has the verdict %v and goes to %s, want %s", ip, verdict, packet.To, destination)
		}
	}
	if info, err := os.Stat(path); err != nil || info.Size() > 2*minGrowth {
		t.Errorf("the file has not been compacted: %v, %v", info, err)
	}
}
