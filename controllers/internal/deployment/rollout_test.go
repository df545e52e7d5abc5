package deployment

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"pgregory.net/rapid"

	"github.com/orrery-k8s/orrery/internal/timing"
)

// A world is a Deployment and its ReplicaSets, without an API server.
type world struct {
	d    *appsv1.Deployment
	sets []*appsv1.ReplicaSet
	live int // old pods that are still shutting down
}

// newWorld returns a Deployment that has finished rolling out the image "v1".
func newWorld(replicas int32, surge, unavailable string) *world {
	labels := map[string]string{"app": "web"}
	w := &world{d: &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: appsv1.DeploymentSpec{
		Replicas: &replicas, RevisionHistoryLimit: new(int32(10)), ProgressDeadlineSeconds: new(int32(600)),
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Strategy: appsv1.DeploymentStrategy{RollingUpdate: &appsv1.RollingUpdateDeployment{
			MaxSurge: new(intstr.Parse(surge)), MaxUnavailable: new(intstr.Parse(unavailable)),
		}},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Image: "v1"}}}},
	}}}
	w.finish()
	return w
}

func (w *world) rollout() rollout {
	return newRollout(w.d, w.sets, func(*appsv1.ReplicaSet) int { return w.live })
}

func (w *world) setImage(image string) { w.d.Spec.Template.Spec.Containers[0].Image = image }

func imageOf(rs *appsv1.ReplicaSet) string { return rs.Spec.Template.Spec.Containers[0].Image }

// turn takes one decision's steps, and returns them as "v2=3" or "v1 deleted".
func (w *world) turn() (taken []string) {
	for _, s := range w.rollout().next() {
		w.sets = slices.DeleteFunc(w.sets, func(rs *appsv1.ReplicaSet) bool { return rs == s.from })
		if s.to == nil {
			taken = append(taken, imageOf(s.from)+" deleted")
			continue
		}
		if w.sets = append(w.sets, s.to); size(s.from) != size(s.to) || s.from == nil {
			taken = append(taken, fmt.Sprintf("%s=%d", imageOf(s.to), size(s.to)))
		} else {
			taken = append(taken, "noted")
		}
	}
	return taken
}

// untilQuiet takes steps until the rollout has to wait for pods.
func (w *world) untilQuiet() string {
	var all []string
	for taken := w.turn(); taken != nil; taken = w.turn() {
		if all = append(all, taken...); len(all) > 1000 {
			panic("it never comes to rest: " + strings.Join(all[:20], " "))
		}
	}
	return strings.Join(all, " ")
}

func (w *world) finish() {
	for more := true; more; more = w.untilQuiet() != "" {
		for _, rs := range w.sets {
			rs.Status = appsv1.ReplicaSetStatus{Replicas: size(rs), ReadyReplicas: size(rs), AvailableReplicas: size(rs)}
		}
	}
}

func (w *world) expect(t *testing.T, want string) {
	t.Helper()
	if got := w.untilQuiet(); got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func TestFirstStepsOfARollingUpdate(t *testing.T) {
	for _, c := range []struct {
		replicas                 int32
		surge, unavailable, want string
	}{
		{10, "25%", "25%", "v2=3 v1=8 v2=5"},
		{3, "25%", "25%", "v2=1"},
		{3, "0", "1", "v2=0 v1=2 v2=1"},
		{3, "100%", "0", "v2=3"},
		{3, "0", "10%", "v2=0 v1=2 v2=1"},
		{3, "2147483647", "100%", "v2=3 v1=0"},
		{0, "25%", "25%", "v2=0"},
	} {
		w := newWorld(c.replicas, c.surge, c.unavailable)
		w.setImage("v2")
		w.expect(t, c.want)
	}
}

func TestScalingDuringARolloutKeepsProportions(t *testing.T) {
	w := newWorld(10, "3", "2")
	w.setImage("broken")
	w.expect(t, "broken=3 v1=8 broken=5")
	*w.d.Spec.Replicas = 15
	w.expect(t, "v1=11 broken=7")
	*w.d.Spec.Replicas = 0
	w.expect(t, "v1=0 broken=0")
}

func TestABrokenRevisionIsScaledDownFirst(t *testing.T) {
	w := newWorld(4, "1", "1")
	w.setImage("broken")
	w.expect(t, "broken=1 v1=3 broken=2")
	w.setImage("v3")
	w.expect(t, "v3=0 broken=0 v3=2")
}

func TestRecreateWaitsForTheOldPods(t *testing.T) {
	w := newWorld(3, "0", "0")
	w.d.Spec.Strategy = appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}
	w.setImage("v2")
	w.expect(t, "v1=0")
	w.sets[0].Status, w.live = appsv1.ReplicaSetStatus{}, 1
	w.expect(t, "")
	w.live = 0
	w.expect(t, "v2=3")
}

func TestUndoAndHistory(t *testing.T) {
	w := newWorld(1, "1", "0")
	for _, image := range []string{"v2", "v3", "v1"} {
		w.setImage(image)
		w.finish()
	}
	if current := w.rollout().current; len(w.sets) != 3 || revision(current) != 4 || current.Annotations[historyAnnotation] != "1" {
		t.Fatalf("%d ReplicaSets, and the current one has %v", len(w.sets), current.Annotations)
	}
	*w.d.Spec.RevisionHistoryLimit = 1
	w.expect(t, "v2 deleted")
}

func TestTheDeadlineRunsFromTheLastProgress(t *testing.T) {
	w, start := newWorld(2, "1", "0"), time.Unix(1e9, 0)
	at := func(seconds int, want string) {
		t.Helper()
		w.d, _ = w.rollout().withStatus(nil, start.Add(time.Duration(seconds)*time.Second), timing.Clock{})
		if got := find(w.d.Status, appsv1.DeploymentProgressing).Reason; got != want {
			t.Fatalf("after %d s: %s, want %s", seconds, got, want)
		}
	}
	at(0, reasonComplete)
	at(5000, reasonComplete)
	w.setImage("v2")
	w.untilQuiet()
	at(5000, "NewReplicaSetCreated")
	w.rollout().current.Status.Replicas = 1
	at(5500, "ReplicaSetUpdated")
	at(6100, "ReplicaSetUpdated")
	w.d.Spec.Paused = true
	at(6100, reasonPaused)
	w.d.Spec.Paused = false
	at(9000, "DeploymentResumed")
	at(9601, reasonTimedOut)
	w.finish()
	at(9700, reasonComplete)
}

// TestRollingUpdateKeepsItsPromises changes the image at any moment, while pods come up and reports lag in any order.
func TestRollingUpdateKeepsItsPromises(t *testing.T) {
	_ = flag.Set("rapid.seed", "1")
	rapid.Check(t, func(t *rapid.T) {
		amount := rapid.SampledFrom([]string{"0", "1", "3", "10%", "25%", "100%"})
		w := newWorld(rapid.Int32Range(1, 20).Draw(t, "replicas"), amount.Draw(t, "surge"), amount.Draw(t, "unavailable"))
		surge, unavailable := w.rollout().limits()
		wanted := *w.d.Spec.Replicas
		t.Repeat(map[string]func(*rapid.T){
			"edit":   func(t *rapid.T) { w.setImage(rapid.SampledFrom([]string{"v1", "v2", "v3"}).Draw(t, "image")) },
			"decide": func(*rapid.T) { w.turn() },
			"report": func(t *rapid.T) {
				rs := w.sets[rapid.IntRange(0, len(w.sets)-1).Draw(t, "set")]
				rs.Status.Replicas, rs.Status.AvailableReplicas = size(rs), min(rs.Status.AvailableReplicas+1, size(rs))
			},
			"": func(t *rapid.T) {
				if all, up := total(w.sets, size), total(w.sets, available); all > wanted+surge || up < wanted-unavailable {
					t.Fatalf("%d pods, %d available", all, up)
				}
			},
		})
		w.untilQuiet()
		if w.finish(); !w.rollout().complete(w.rollout().counts()) {
			t.Fatalf("it came to rest at %+v", w.rollout().counts())
		}
	})
}
