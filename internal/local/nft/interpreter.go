package nft

import (
	"maps"
	"math/rand/v2"
	"net/netip"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// An Interpreter does for a simulated node what the kernel does for a real one: it runs a packet through the rules. It
// knows nothing about Services or NetworkPolicies. So both runtimes follow the same rules, from the same proxy.
type Interpreter struct {
	mu     sync.Mutex
	reader ruleReader
	// clients has the contents of the sets that AddSource fills: for each set, when each of its addresses expires.
	clients map[string]map[netip.Addr]time.Time
}

// A Packet is the first packet of a connection. Rules change its destination and its flags.
type Packet struct {
	Protocol corev1.Protocol
	From     netip.Addr
	To       netip.AddrPort

	Marked      bool
	Masqueraded bool // whether the node must replace From by an address of its own
}

// NewInterpreter returns an interpreter of the rules that a [RuleFile] writes to a path.
func NewInterpreter(path string) *Interpreter {
	return &Interpreter{reader: ruleReader{path: path}, clients: map[string]map[netip.Addr]time.Time{}}
}

// Run runs a packet through a base chain, and returns Accept, Drop or Reject.
//
// Until the proxy has written its first rules, it is unknown which pods a NetworkPolicy isolates. So nothing is forwarded.
func (i *Interpreter) Run(baseChain string, packet *Packet) Action {
	i.mu.Lock()
	defer i.mu.Unlock()
	changed, err := i.reader.update()
	if err != nil && baseChain == Forward {
		return Drop
	}
	if err != nil {
		return Accept
	}
	if changed {
		maps.DeleteFunc(i.clients, func(set string, _ map[netip.Addr]time.Time) bool { return i.reader.rules.sets[set].Timeout == 0 })
	}
	if verdict := i.runChain(baseChain, packet); verdict != Return {
		return verdict
	}
	return Accept
}

// Close closes the file of the rules.
func (i *Interpreter) Close() {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.reader.close()
}

// runChain returns Accept, Drop or Reject if the packet's fate is decided, and otherwise Return.
func (i *Interpreter) runChain(name string, packet *Packet) Action {
	rules := i.reader.rules
	for _, rule := range rules.chains[name] {
		if !i.matches(rule, packet) {
			continue
		}
		switch rule.Action {
		case Accept, Drop, Reject, Return:
			return rule.Action
		case Jump:
			if verdict := i.runChain(rule.Target, packet); verdict != Return {
				return verdict
			}
		case Goto:
			return i.runChain(rule.Target, packet)
		case VerdictMap:
			if chain, found := rules.entries[keyFor(rule.Target, packet)]; found {
				return i.runChain(chain, packet)
			}
		case DNAT:
			packet.To = rule.Address
			return Accept
		case RandomDNAT:
			if destinations := rules.sets[rule.Target].Destinations; len(destinations) > 0 {
				packet.To = destinations[rand.IntN(len(destinations))].Address
				return Accept
			}
		case Mark:
			packet.Marked = true
		case Masquerade:
			packet.Masqueraded = true
			return Accept
		case AddSource:
			i.addClient(rule.Target, packet.From)
		case TProxy: // only the router of real nodes has such a rule
			return Drop
		}
	}
	return Return
}

// matches reports whether a packet meets all conditions of a rule.
func (i *Interpreter) matches(rule Rule, packet *Packet) bool {
	to, port := packet.To.Addr(), packet.To.Port()
	switch {
	case rule.From.IsValid() && !rule.From.Contains(packet.From),
		rule.To.IsValid() && !rule.To.Contains(to),
		rule.FromSet != "" && !i.setContains(rule.FromSet, packet.From),
		rule.ToSet != "" && !i.setContains(rule.ToSet, to),
		rule.Protocol != "" && rule.Protocol != packet.Protocol,
		rule.Port != 0 && (port < rule.Port || port > max(rule.Port, rule.EndPort)),
		rule.Established, // only a connection's first packet gets here
		rule.Marked && !packet.Marked,
		rule.Hairpin && (packet.From != to || i.reader.rules.entries[Key{IP: to, Hairpin: true}] == ""):
		return false
	}
	return rule.OneIn <= 1 || rand.IntN(rule.OneIn) == 0
}

// keyFor returns the key under which a map is asked about a packet.
func keyFor(mapName string, packet *Packet) Key {
	switch mapName {
	case ByAddress:
		return Key{IP: packet.To.Addr()}
	case ByPort:
		return Key{Protocol: packet.Protocol, Port: packet.To.Port()}
	}
	return Key{IP: packet.To.Addr(), Protocol: packet.Protocol, Port: packet.To.Port()}
}

func (i *Interpreter) setContains(set string, ip netip.Addr) bool {
	return slices.Contains(i.reader.rules.sets[set].Members, ip) || time.Now().Before(i.clients[set][ip])
}

func (i *Interpreter) addClient(set string, ip netip.Addr) {
	if i.clients[set] == nil {
		i.clients[set] = map[netip.Addr]time.Time{}
	}
	i.clients[set][ip] = time.Now().Add(i.reader.rules.sets[set].Timeout)
}
