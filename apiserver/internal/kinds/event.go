package kinds

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Event is a note from a component to whoever reads "kubectl describe". Nothing in a cluster acts on Events, and
// they are not the events of a watch.
var Event = &Kind{
	GroupVersionKind: corev1.SchemeGroupVersion.WithKind("Event"),
	Resource:         "events",
	ShortNames:       []string{"ev"},
	Namespaced:       true,
	anyFinalizer:     true,
	CreatedByUpdate:  true,
	validName:        fitsIntoURL,
	Rules: rules[*corev1.Event]{
		validate: func(c check, e *corev1.Event) { validateEvent(c, e, "reportingComponent") },
		fields: map[string]func(*corev1.Event) string{
			"involvedObject.kind":            func(e *corev1.Event) string { return e.InvolvedObject.Kind },
			"involvedObject.namespace":       func(e *corev1.Event) string { return e.InvolvedObject.Namespace },
			"involvedObject.name":            func(e *corev1.Event) string { return e.InvolvedObject.Name },
			"involvedObject.uid":             func(e *corev1.Event) string { return string(e.InvolvedObject.UID) },
			"involvedObject.apiVersion":      func(e *corev1.Event) string { return e.InvolvedObject.APIVersion },
			"involvedObject.resourceVersion": func(e *corev1.Event) string { return e.InvolvedObject.ResourceVersion },
			"involvedObject.fieldPath":       func(e *corev1.Event) string { return e.InvolvedObject.FieldPath },
			"reason":                         func(e *corev1.Event) string { return e.Reason },
			"reportingComponent":             func(e *corev1.Event) string { return e.ReportingController },
			"source":                         func(e *corev1.Event) string { return cmp.Or(e.Source.Component, e.ReportingController) },
			"type":                           func(e *corev1.Event) string { return e.Type },
		},
		columns: []column[*corev1.Event]{
			text("Last Seen", eventLastSeen),
			text("Type", func(e *corev1.Event) string { return e.Type }),
			text("Reason", func(e *corev1.Event) string { return e.Reason }),
			text("Object", func(e *corev1.Event) string {
				return strings.TrimSuffix(strings.ToLower(e.InvolvedObject.Kind)+"/"+e.InvolvedObject.Name, "/")
			}),
			text("Subobject", func(e *corev1.Event) string { return e.InvolvedObject.FieldPath }).wide(),
			text("Source", eventSource).wide(),
			text("Message", func(e *corev1.Event) string { return strings.TrimSpace(e.Message) }),
			text("First Seen", eventFirstSeen).wide(),
			number("Count", func(e *corev1.Event) int32 {
				if e.Series != nil {
					return e.Series.Count
				}
				return max(e.Count, 1)
			}).wide(),
			name[*corev1.Event]().wide(),
		},
	},
}

// validateEvent asks more of an Event that has an eventTime, which is how newer components write them.
// reporter is what the client's version calls the field for the component.
func validateEvent(c check, e *corev1.Event, reporter string) {
	about := e.InvolvedObject.Namespace
	matches := cmp.Or(about, metav1.NamespaceDefault) == e.Namespace
	if !e.EventTime.IsZero() {
		matches = matches || about != "" || e.Namespace == metav1.NamespaceSystem
	}
	if !matches {
		c.at("involvedObject", "namespace").invalid(about, "does not match event.namespace")
	}
	if e.EventTime.IsZero() {
		return
	}
	c.at(reporter).required(e.ReportingController)
	follows(c.at(reporter), e.ReportingController, content.IsLabelKey)
	for _, short := range [][2]string{{"reportingInstance", e.ReportingInstance}, {"action", e.Action}, {"reason", e.Reason}} {
		if c := c.at(short[0]); c.required(short[1]) && len(short[1]) > 128 {
			c.invalid("", "can have at most 128 characters")
		}
	}
	if len(e.Message) > 1024 {
		c.at("message").invalid("", "can have at most 1024 characters")
	}
}

func eventFirstSeen(e *corev1.Event) string {
	if e.FirstTimestamp.IsZero() {
		return since(e.EventTime.Time)
	}
	return since(e.FirstTimestamp.Time)
}

func eventLastSeen(e *corev1.Event) string {
	switch {
	case e.Series != nil:
		return since(e.Series.LastObservedTime.Time)
	case e.LastTimestamp.IsZero():
		return eventFirstSeen(e)
	}
	return since(e.LastTimestamp.Time)
}

func eventSource(e *corev1.Event) string {
	component, host := cmp.Or(e.Source.Component, e.ReportingController), cmp.Or(e.Source.Host, e.ReportingInstance)
	return strings.TrimSuffix(component+", "+host, ", ")
}
