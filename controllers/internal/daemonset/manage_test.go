package daemonset

import (
	"fmt"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

var now = time.Unix(1e9, 0)

// fleetOf reads "old | old? new | NoSchedule" as the nodes n0, n1 and n2 with their pods and taints. A pod is named after
// its node and its place. It is ready, unless it is marked unready (?), being deleted (!) or failed (x).
func fleetOf(surge, unavailable, text string) *fleet {
	ds := &appsv1.DaemonSet{Spec: appsv1.DaemonSetSpec{UpdateStrategy: appsv1.DaemonSetUpdateStrategy{Type: "OnDelete"}}}
	if surge != "" {
		rolling := &appsv1.RollingUpdateDaemonSet{MaxSurge: new(intstr.Parse(surge)), MaxUnavailable: new(intstr.Parse(unavailable))}
		ds.Spec.UpdateStrategy = appsv1.DaemonSetUpdateStrategy{Type: "RollingUpdate", RollingUpdate: rolling}
	}
	var nodes []*corev1.Node
	var owned []*corev1.Pod
	for i, part := range strings.Split(text, "|") {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("n", i)}}
		for j, word := range strings.Fields(part) {
			if strings.HasPrefix(word, "No") {
				node.Spec.Taints = []corev1.Taint{{Key: "k", Effect: corev1.TaintEffect(word)}}
				continue
			}
			pod := &corev1.Pod{Spec: corev1.PodSpec{NodeName: node.Name}}
			pod.Name, pod.Labels = fmt.Sprint(node.Name, ".", j), map[string]string{hashLabel: word[:3]}
			switch word[3:] {
			case "":
				pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
			case "!":
				pod.DeletionTimestamp = &metav1.Time{Time: now}
			case "x":
				pod.Status.Phase = corev1.PodFailed
			}
			owned = append(owned, pod)
		}
		nodes = append(nodes, node)
	}
	return newFleet(ds, "new", nodes, owned, now)
}

func TestManage(t *testing.T) {
	for _, c := range []struct{ name, surge, unavailable, nodes, want string }{
		{"each node without a pod gets one", "0", "1", "new | | NoSchedule |", "+n1 +n3"},
		{"only NoExecute drives one off", "0", "1", "new NoSchedule | new NoExecute", "-n1.0"},
		{"the older of two stays", "0", "1", "new new", "-n0.1"},
		{"one that is shutting down keeps its place", "0", "1", "new!", ""},
		{"one that has failed makes room", "0", "1", "newx", "-n0.0"},
		{"one node at a time", "0", "1", "new | old | old", "-n1.0"},
		{"a share rounds up", "0", "50%", "old | old | old", "-n0.0 -n1.0"},
		{"it waits for the old pod to go", "0", "1", "old! | old", ""},
		{"and for the new one to be available", "0", "1", "new? | old", ""},
		{"broken pods all go at once, and use up the allowance", "0", "1", "old | old? | old?", "-n1.0 -n2.0"},
		{"a node that gets no pod holds nothing up", "0", "1", "NoSchedule | old", "-n1.0"},
		{"nor does its pod once that is leaving", "0", "1", "old! NoExecute | old", "-n1.0"},
		{"OnDelete", "", "", "old | old?", ""},
		{"a surge begins with the new pod", "1", "0", "old | old", "+n0"},
		{"and waits for it", "1", "0", "old new? | old", ""},
		{"and then moves on", "1", "0", "old new | old", "-n0.0 +n1"},
		{"a surge does not wait for a pod that is shutting down", "1", "0", "new!", "+n0"},
		{"nor for its turn, where the old pod is broken", "1", "0", "old new? | old?", "+n1"},
	} {
		plan := fleetOf(c.surge, c.unavailable, c.nodes).manage(failures{}, 1)
		var got []string
		for _, step := range plan.Delete {
			got = append(got, "-"+step.Pod.Name)
		}
		for _, step := range plan.Create {
			got = append(got, "+"+nodeOf(step.Pod))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %s", c.name, got)
		}
	}
}

func TestFailedPodsAreReplacedEverMoreSlowly(t *testing.T) {
	f, failed := fleetOf("0", "1", "newx"), failures{}
	for _, want := range []time.Duration{time.Second, 2 * time.Second, 4 * time.Second} {
		first, second := f.manage(failed, 1), f.manage(failed, 1)
		if len(first.Delete) != 1 || !second.Empty() || second.Wait != want {
			t.Fatalf("got %+v and then %+v, for a wait of %s", first, second, want)
		}
		f.available.Now = f.available.Now.Add(want)
	}
}

func TestStatusCountsNodes(t *testing.T) {
	want := appsv1.DaemonSetStatus{
		DesiredNumberScheduled: 4, CurrentNumberScheduled: 3, NumberMisscheduled: 1, UpdatedNumberScheduled: 2,
		NumberReady: 2, NumberAvailable: 2, NumberUnavailable: 2,
	}
	if got := fleetOf("1", "0", "new | old new | new? | | old NoSchedule").status(); got.String() != want.String() {
		t.Errorf("got %+v", got)
	}
}
