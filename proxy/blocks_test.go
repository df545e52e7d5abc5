package proxy

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"
)

func TestRangesLeaveOutTheirHolesAndNoMore(t *testing.T) {
	random, whole := rand.New(rand.NewPCG(5, 6)), netip.MustParsePrefix("10.0.0.0/24")
	for range 200 {
		var holes []netip.Prefix
		for range random.IntN(4) {
			holes = append(holes, netip.PrefixFrom(netip.AddrFrom4([4]byte{10, 0, 0, byte(random.Uint())}), 25+random.IntN(8)).Masked())
		}
		ranges := without(whole, holes)
		for ip := whole.Addr().Prev(); ip.As4()[2] != 2; ip = ip.Next() {
			holds := func(prefix netip.Prefix) bool { return prefix.Contains(ip) }
			if slices.ContainsFunc(ranges, holds) != (holds(whole) && !slices.ContainsFunc(holes, holds)) {
				t.Fatalf("%v without %v is %v, which is wrong about %v", whole, holes, ranges, ip)
			}
		}
	}
}
