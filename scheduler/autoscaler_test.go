package scheduler

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"
)

// worldOf makes some ready nodes of one CPU, and pods p0, p1, ... of a ReplicaSet's that each have a YAML applied to them.
func worldOf(t *testing.T, nodes int, pods ...string) (w world) {
	for i := range nodes {
		node := parse(t, &corev1.Node{}, `status: {allocatable: {cpu: 1, memory: 1Gi, pods: 110}, conditions: [{type: Ready, status: "True"}]}`)
		node.Name = fmt.Sprint("node-", i+1)
		node.UID, node.Labels = types.UID(node.Name), map[string]string{corev1.LabelHostname: node.Name}
		w.nodes, w.machines = append(w.nodes, node), append(w.machines, node.Name)
	}
	for i, text := range pods {
		const plain = `{metadata: {ownerReferences: [{kind: ReplicaSet, controller: true}]}, spec: {schedulerName: default-scheduler},
  status: {conditions: [{type: PodScheduled, reason: Unschedulable}]}}`
		pod := parse(t, parse(t, &corev1.Pod{}, plain), text)
		pod.Name, pod.UID = fmt.Sprint("p", i), types.UID(fmt.Sprint(i))
		w.pods = append(w.pods, pod)
	}
	return w
}

func asking(node, cpu string, more ...string) string {
	return fmt.Sprintf("spec: {nodeName: %q, %s}", node, strings.Join(append(more, requests("cpu: "+cpu)), ", "))
}

const daemon = "metadata: {ownerReferences: [{kind: DaemonSet, controller: true}]}\n"

func TestGrowth(t *testing.T) {
	for name, c := range map[string]struct {
		world
		want string // the pod that brings a node, or a part of the verdict
	}{
		"a full cluster":          {worldOf(t, 1, asking("node-1", "800m"), asking("", "800m")), "p1"},
		"no node at all":          {worldOf(t, 0, asking("", "800m")), "p0"},
		"room for one of two":     {worldOf(t, 1, asking("", "800m"), asking("", "800m")), "p1"},
		"room that has come free": {worldOf(t, 1, asking("", "800m")), ""},
		"too large":               {worldOf(t, 1, asking("", "2")), "Insufficient cpu"},
		"beside a DaemonSet":      {worldOf(t, 1, daemon+asking("node-1", "300m"), asking("", "800m")), "Insufficient cpu"},
		"a label":                 {worldOf(t, 1, asking("", "1m", "nodeSelector: {disk: ssd}")), "affinity/selector"},
		"a missing claim":         {worldOf(t, 1, asking("", "1m", using("x"))), "not found"},
	} {
		g, got := c.growth(), ""
		for _, verdict := range g.verdicts {
			got += verdict
		}
		if g.pod != nil {
			got = g.pod.Name
		}
		if !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestNeeded(t *testing.T) {
	const bare, home = "metadata: {ownerReferences: []", "{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [node-2]}]}"
	small := asking("node-2", "100m")
	withVolume, withBudget, draining := worldOf(t, 2), worldOf(t, 2, small), worldOf(t, 2, small)
	withVolume.volumes = append(withVolume.volumes, parse(t, &corev1.PersistentVolume{}, "spec: {nodeAffinity: {required: {nodeSelectorTerms: ["+home+"]}}}"))
	withBudget.budgets = append(withBudget.budgets, parse(t, &policyv1.PodDisruptionBudget{}, "spec: {selector: {}}"))
	draining.budgets, draining.nodes[1].Spec.Taints = withBudget.budgets, []corev1.Taint{{Key: toBeDeleted}}
	for name, c := range map[string]struct {
		world
		want string // of node-2
	}{
		"empty":                     {worldOf(t, 2), ""},
		"a pod that can move":       {worldOf(t, 2, small), ""},
		"half full":                 {worldOf(t, 2, asking("node-2", "500m")), "half"},
		"only a DaemonSet":          {worldOf(t, 2, daemon+asking("node-2", "900m")), ""},
		"no room elsewhere":         {worldOf(t, 2, asking("node-1", "950m"), small), "p1 would fit on no other"},
		"room for one of two":       {worldOf(t, 2, asking("node-1", "850m"), small, small), "p2 would fit on no other"},
		"a pod that is on its way":  {worldOf(t, 2, asking("node-1", "950m"), asking("", "100m")), "p1 would fit on no other"},
		"a pod that fits nowhere":   {worldOf(t, 2, asking("", "2")), ""},
		"a bare pod":                {worldOf(t, 2, bare+"}\n"+small), "no controller"},
		"a bare pod that may go":    {worldOf(t, 2, bare+", annotations: {"+safeToEvict+`: "true"}}`+"\n"+small), ""},
		"a pod that has finished":   {worldOf(t, 2, bare+"}\nstatus: {phase: Succeeded}\n"+small), ""},
		"an emptyDir":               {worldOf(t, 2, asking("node-2", "1m", "volumes: [{emptyDir: {}}]")), "files on the node"},
		"a local volume":            {withVolume, "is on it"},
		"a budget":                  {withBudget, "can spare none"},
		"a budget that was drained": {draining, ""},
	} {
		if got := c.needed(c.nodes[1]); !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
