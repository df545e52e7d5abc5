package loop

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/orrery-k8s/orrery/internal/vitals"
)

// These have the names that Kubernetes' dashboards know, and each loop's name as a label.
var (
	depth   = prometheus.NewDesc("workqueue_depth", "Keys that wait for their turn.", []string{"name"}, nil)
	retries = vitals.New.NewCounterVec(
		prometheus.CounterOpts{Name: "workqueue_retries_total", Help: "Turns that failed, and are taken again."}, []string{"name"})
	durations = vitals.New.NewHistogramVec(
		prometheus.HistogramOpts{Name: "workqueue_work_duration_seconds", Help: "How long turns took.", Buckets: vitals.Seconds},
		[]string{"name"})
)

func (l *Loop) countTurn(began time.Time, err error) {
	durations.WithLabelValues(l.Name).Observe(time.Since(began).Seconds())
	if err != nil {
		retries.WithLabelValues(l.Name).Inc()
	}
}

// queues holds the loops that run, to look at their queues when the metrics are read.
type queues struct{ sync.Map }

var allQueues = vitals.Collect(&queues{})

func (*queues) Describe(to chan<- *prometheus.Desc) { to <- depth }

func (q *queues) Collect(to chan<- prometheus.Metric) {
	waiting := map[string]int{}
	for loop := range q.Range {
		waiting[loop.(*Loop).Name] += loop.(*Loop).queue.Len()
	}
	for name, keys := range waiting {
		to <- prometheus.MustNewConstMetric(depth, prometheus.GaugeValue, float64(keys), name)
	}
}
