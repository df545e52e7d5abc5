package e2e

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/orrery-k8s/orrery/cluster"
	"github.com/orrery-k8s/orrery/internal/apitest"
	"github.com/orrery-k8s/orrery/internal/local/statedir"
)

func parseJoinToken(t *testing.T, output string) (token cluster.JoinToken) {
	apitest.Check(t, json.Unmarshal([]byte(output), &token))
	return token
}

func freeAddress(t *testing.T) string {
	f := &statedir.Directory{Dir: t.TempDir()}
	apitest.Check(t, f.Create())
	return f.Address()
}

// TestJoin uses a second directory as the other machine, which is enough for a simulated node.
func TestJoin(t *testing.T) {
	t.Parallel()
	home, remote, address := up(t, "sim", "--nodes", "1"), filepath.Join(t.TempDir(), "away"), freeAddress(t)
	t.Cleanup(func() { orrery(t, "down", "--purge", "--dir", remote) })
	join := func(token string) string { return "orrery join " + address + " --dir " + remote + " --token " + token }

	expect(t, kubectlOn(t, home, `orrery token || true; orrery up --listen nowhere || true; orrery down; orrery up --listen `+address),
		`no other machine can reach this cluster`, `cannot listen at "nowhere"`, `Other machines can reach it at `+address)
	brief := parseJoinToken(t, kubectlOn(t, home, "orrery token --ttl 1s -o json; sleep 1"))
	good := parseJoinToken(t, kubectlOn(t, home, "orrery token -o json"))
	secret, pin, _ := strings.Cut(good.Token, ".")
	for command, rejection := range map[string]string{
		join(brief.Token):                            `the token is wrong or has expired`,
		join(strings.Repeat("a", 26) + "." + pin):    `the token is wrong or has expired`,
		join(secret + "." + strings.Repeat("0", 32)): `not the cluster that the token is for`,
		join(secret):             `invalid or incomplete`,
		"orrery token --ttl 25h": `cannot be valid for 25h`,

		"orrery join " + address + " --token " + good.Token:                             `has a cluster or a node already`,
		"orrery join " + freeAddress(t) + " --dir " + remote + " --token " + good.Token: `refused: check the address`,
	} {
		expect(t, kubectlOn(t, home, "if "+command+"; then exit 1; fi; test ! -e "+remote), rejection)
	}

	expect(t, kubectlOn(t, home, join(good.Token)), `Started node-101 on sim`, `Reported to the cluster[^,]*\n.*The node is up`)
	const there = `until kubectl exec far -- hostname; do sleep 0.2; done; kubectl logs far`
	expect(t, kubectlOn(t, home, `kubectl run far --image orrery/busybox --overrides '{"spec":{"nodeName":"node-101"}}' -- sh -c 'echo away; sleep 9999'
		`+there+`; orrery node add; orrery node stop node-101 || true; orrery status`),
		`^far$`, `^away$`, `^node-2 is added`, `node-101 is on another machine`, `^node-101 +connected`)
	expect(t, kubectlOn(t, remote, `for c in env pause token 'node add' 'kubeconfig alice' 'logs dns' 'component stop scheduler'
		do orrery $c 2>&1 | grep -c 'only a node'; done`),
		`\A(1\n){6}1\z`)

	// Pods on the two machines reach each other by name, in both directions.
	expect(t, kubectlOn(t, home, `for node in node-1 node-101; do
			kubectl run on-$node --image orrery/hello:v1 --overrides '{"spec":{"nodeName":"'$node'"}}'
			kubectl expose pod on-$node --port 80
		done
		until kubectl exec on-node-1 -- wget -T 1 -qO- on-node-101; do sleep 0.2; done
		until kubectl exec on-node-101 -- wget -T 1 -qO- on-node-1; do sleep 0.2; done`),
		`^Hello from on-node-101,`, `^Hello from on-node-1,`)

	expect(t, kubectlOn(t, home, "! orrery logs kubelet --node node-101"), `node-101 is on another machine`)

	// Either side may stop and come back, with no new token.
	orrery(t, "down", "--dir", remote)
	orrery(t, "up", "--dir", remote)
	expect(t, kubectlOn(t, home, "orrery down; orrery up; "+there), `^far$`)

	// The node follows a cluster that has moved.
	address = freeAddress(t)
	expect(t, kubectlOn(t, home, "orrery down; orrery up --listen "+address+"; "+join(good.Token)+"; "+there),
		`Started node-101`, `^far$`)

	// A removed node cannot join again. An earlier token is rejected, and the node's name cannot be reused.
	other := filepath.Join(t.TempDir(), "other")
	t.Cleanup(func() { orrery(t, "down", "--purge", "--dir", other) })
	expect(t, kubectlOn(t, home, `earlier=$(orrery token | tail -1); orrery node remove node-101; eval "$earlier --dir `+other+`" || true
		orrery node add node-101 || true; eval "$(orrery token | tail -1) --dir `+other+`"`),
		`the token is wrong`, `another machine had that name`, `Started node-102`)
	kubectlOn(t, remote, `until orrery status | grep "not connected: this node is not a member of the cluster"; do sleep 0.2; done`)
}
