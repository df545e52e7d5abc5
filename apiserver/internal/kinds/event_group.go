package kinds

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// GroupedEvent is Event as the group events.k8s.io serves it: the same objects, with other names for some fields and
// stricter rules. Newer components record theirs here.
var GroupedEvent = &Kind{
	GroupVersionKind: eventsv1.SchemeGroupVersion.WithKind("Event"),
	Resource:         "events",
	ShortNames:       []string{"ev"},
	Namespaced:       true,
	CreatedByUpdate:  true,
	validName:        validation.NameIsDNSSubdomain,
	alias:            &alias{of: Event, show: showEvent, take: takeEvent},
	Rules:            groupedEventRules(Event.Rules.(rules[*corev1.Event])),
}

func groupedEventRules(r rules[*corev1.Event]) rules[*corev1.Event] {
	core := r.fields
	r.fields = map[string]func(*corev1.Event) string{"reason": core["reason"], "type": core["type"]}
	r.fields["reportingController"] = core["reportingComponent"]
	for name, value := range core {
		if rest, ok := strings.CutPrefix(name, "involvedObject."); ok {
			r.fields["regarding."+rest] = value
		}
	}
	r.validate = func(c check, e *corev1.Event) { validateEvent(c, e, "reportingController") }
	r.validateCreate, r.validateUpdate = validateNewGroupedEvent, validateGroupedEventUpdate
	return r
}

func showEvent(stored Object) Object {
	e := stored.(*corev1.Event)
	shown := &eventsv1.Event{
		ObjectMeta: e.ObjectMeta, EventTime: e.EventTime, Action: e.Action, Reason: e.Reason, Type: e.Type,
		ReportingController: e.ReportingController, ReportingInstance: e.ReportingInstance,
		Regarding: e.InvolvedObject, Related: e.Related, Note: e.Message,
		DeprecatedSource: e.Source, DeprecatedCount: e.Count,
		DeprecatedFirstTimestamp: e.FirstTimestamp, DeprecatedLastTimestamp: e.LastTimestamp,
	}
	shown.Series = (*eventsv1.EventSeries)(e.Series)
	return shown
}

func takeEvent(sent Object) Object {
	e := sent.(*eventsv1.Event)
	return &corev1.Event{
		ObjectMeta: e.ObjectMeta, EventTime: e.EventTime, Action: e.Action, Reason: e.Reason, Type: e.Type,
		ReportingController: e.ReportingController, ReportingInstance: e.ReportingInstance,
		InvolvedObject: e.Regarding, Related: e.Related, Message: e.Note, Series: (*corev1.EventSeries)(e.Series),
		Source: e.DeprecatedSource, Count: e.DeprecatedCount,
		FirstTimestamp: e.DeprecatedFirstTimestamp, LastTimestamp: e.DeprecatedLastTimestamp,
	}
}

// Errors name the fields of the stored type, as Kubernetes' do.
func validateNewGroupedEvent(c check, e *corev1.Event) {
	validateSeries(c, e.Series)
	if e.EventTime.IsZero() {
		c.at("eventTime").missing("")
	}
	if e.Type != corev1.EventTypeNormal && e.Type != corev1.EventTypeWarning {
		c.at("type").invalid("", "has invalid value: "+e.Type)
	}
	for name, set := range map[string]bool{
		"firstTimestamp": !e.FirstTimestamp.IsZero(), "lastTimestamp": !e.LastTimestamp.IsZero(),
		"count": e.Count != 0, "source": e.Source != corev1.EventSource{},
	} {
		if set {
			c.add(field.Invalid(field.NewPath(name), "", "needs to be unset"))
		}
	}
}

func validateSeries(c check, series *corev1.EventSeries) {
	if series != nil && series.Count < 2 {
		c.at("series", "count").invalid("", "should be at least 2")
	}
	if series != nil && series.LastObservedTime.IsZero() {
		c.at("series", "lastObservedTime").missing("")
	}
}

// validateGroupedEventUpdate lets nothing change but how often it has happened.
func validateGroupedEventUpdate(c check, e, old *corev1.Event) {
	if e.Series != nil && (old.Series == nil || *e.Series != *old.Series) {
		validateSeries(c, e.Series)
	}
	c.at("involvedObject").immutable(e.InvolvedObject, old.InvolvedObject)
	c.at("reason").immutable(e.Reason, old.Reason)
	c.at("message").immutable(e.Message, old.Message)
	c.at("source").immutable(e.Source, old.Source)
	c.at("firstTimestamp").immutable(e.FirstTimestamp, old.FirstTimestamp)
	c.at("lastTimestamp").immutable(e.LastTimestamp, old.LastTimestamp)
	c.at("count").immutable(e.Count, old.Count)
	c.at("type").immutable(e.Type, old.Type)
	c.at("eventTime").immutable(e.EventTime, old.EventTime)
	c.at("action").immutable(e.Action, old.Action)
	c.at("related").immutable(e.Related, old.Related)
	c.at("reportingController").immutable(e.ReportingController, old.ReportingController)
	c.at("reportingInstance").immutable(e.ReportingInstance, old.ReportingInstance)
}
