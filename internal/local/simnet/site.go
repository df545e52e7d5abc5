package simnet

import (
	"net/netip"
	"slices"
	"strings"
)

// A simulated pod cannot reach the internet. But tutorials fetch a page from there, and learners test egress policies
// that way. So two well-known websites have a stand-in, whose page says that it is one.

// SiteIP is the address of those websites. RFC 5737 reserves it for documentation.
var SiteIP = netip.AddrFrom4([4]byte{203, 0, 113, 10})

// IsSite reports whether a fully qualified DNS name, with its final dot, is that of such a website.
func IsSite(name string) bool {
	return slices.Contains([]string{"example.com.", "info.cern.ch."}, strings.TrimPrefix(strings.ToLower(name), "www."))
}
