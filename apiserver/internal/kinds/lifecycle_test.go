package kinds

import "testing"

func TestWhatCountsAsAGeneration(t *testing.T) {
	for _, c := range []struct {
		kind                *Kind
		labelled, annotated int64
	}{{Deployment, 0, 1}, {EndpointSlice, 1, 0}, {ReplicaSet, 0, 0}} {
		labelled, annotated := c.kind.New(), c.kind.New()
		labelled.SetLabels(map[string]string{"a": "b"})
		annotated.SetAnnotations(map[string]string{"a": "b"})
		c.kind.countGeneration(labelled, c.kind.New())
		c.kind.countGeneration(annotated, c.kind.New())
		if labelled.GetGeneration() != c.labelled || annotated.GetGeneration() != c.annotated {
			t.Errorf("%s: a label adds %d, and an annotation %d", c.kind.Kind, labelled.GetGeneration(), annotated.GetGeneration())
		}
	}
}
