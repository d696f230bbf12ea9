// Package metrics is what elfbot tells Prometheus. No label holds text from an agent or a person.
package metrics

import (
	"context"
	"math"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/elfbot/elfbot/call"
)

// Metrics is one server's registry. It is the gate's Observer.
type Metrics struct {
	registry  *prometheus.Registry
	decisions *prometheus.CounterVec
	answers   prometheus.Histogram
	reviews   prometheus.Histogram
	failures  prometheus.Counter
	lost      prometheus.Counter
}

// New registers the metrics. countOpen is called at each scrape.
func New(countOpen func(context.Context) (int, error)) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: "elfbot_open_requests", Help: "Requests that wait for a person, on all replicas together."}, func() float64 {
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		n, err := countOpen(ctx)
		if err != nil {
			return math.NaN()
		}
		return float64(n)
	})
	return &Metrics{
		registry:  registry,
		decisions: with.NewCounterVec(prometheus.CounterOpts{Name: "elfbot_decisions_total", Help: "Decisions, by outcome and cause."}, []string{"decision", "by"}),
		answers: with.NewHistogram(prometheus.HistogramOpts{
			Name: "elfbot_time_to_answer_seconds", Help: "From a request to a person's answer.", Buckets: []float64{1, 2, 5, 10, 20, 30, 60, 120, 300, 900, 3600},
		}),
		reviews: with.NewHistogram(prometheus.HistogramOpts{
			Name: "elfbot_guardian_seconds", Help: "How long the guardian's model took.", Buckets: []float64{.1, .25, .5, 1, 2, 4, 8, 15},
		}),
		failures: with.NewCounter(prometheus.CounterOpts{Name: "elfbot_guardian_failures_total", Help: "Reviews that gave no verdict."}),
		lost:     with.NewCounter(prometheus.CounterOpts{Name: "elfbot_audit_rows_lost_total", Help: "Fire-and-forget audit rows that were not stored."}),
	}
}

// Decided counts a decision.
func (m *Metrics) Decided(d call.Decision, waited time.Duration) {
	m.decisions.WithLabelValues(string(d.Decision), string(d.By)).Inc()
	if d.By == call.ByHuman {
		m.answers.Observe(waited.Seconds())
	}
}

// Reviewed counts a question to the guardian.
func (m *Metrics) Reviewed(took time.Duration, failed bool) {
	m.reviews.Observe(took.Seconds())
	if failed {
		m.failures.Inc()
	}
}

// AuditLost counts a row that was not stored.
func (m *Metrics) AuditLost() { m.lost.Inc() }

// Platform reports a chat connection's state.
func (m *Metrics) Platform(platform call.Platform, listening, well func() bool) {
	labels := prometheus.Labels{"platform": string(platform)}
	m.state("elfbot_platform_listening", "1 while this replica holds the platform's lease.", labels, listening)
	m.state("elfbot_platform_connected", "1 while this replica holds the lease and hears the platform.", labels, func() bool { return listening() && well() })
	m.state("elfbot_platform_up", "0 while this replica cannot reach the platform, or listens and cannot hear it.", labels, well)
}

// Redis reports the coordinator's state.
func (m *Metrics) Redis(up func() bool) {
	m.state("elfbot_redis_up", "0 while Redis is set and does not answer.", nil, up)
}

func (m *Metrics) state(name, help string, labels prometheus.Labels, holds func() bool) {
	promauto.With(m.registry).NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels}, func() float64 {
		if holds() {
			return 1
		}
		return 0
	})
}

// Handler serves the metrics, with no check of its own.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}
