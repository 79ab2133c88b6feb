// Package metrics exports a process's metrics to Prometheus. No metric is labeled by station, so
// the number of series depends only on the number of partitions.
package metrics

import (
	"net/http"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/epochseal/epochseal/internal/format"
)

const (
	prefix     = "epochseal_"
	maxScrapes = 8
)

// Registry holds the metrics of one process.
type Registry struct{ registry *prometheus.Registry }

// NewRegistry returns a registry with the metrics of the process and of Go.
func NewRegistry() *Registry {
	r := &Registry{prometheus.NewRegistry()}
	r.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return r
}

// Handler serves the metrics.
func (r *Registry) Handler() http.Handler {
	return promhttp.HandlerFor(r.registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes})
}

// collector is a prometheus.Collector that calls a function at each scrape.
type collector func(scrape)

// Describe sends no descriptors, since the series change as partitions come and go.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) { c(scrape{out: out}) }

// scrape sends samples to Prometheus, and adds its labels to each.
type scrape struct {
	out    chan<- prometheus.Metric
	labels []string // alternating names and values
}

func (s scrape) with(name, value string) scrape {
	return scrape{s.out, append([]string{name, value}, s.labels...)}
}

func (s scrape) withLog(id format.LogID) scrape {
	return s.with("topic", id.Topic).with("partition", strconv.Itoa(int(id.Partition)))
}

func (s scrape) counter(name, help string, value int64) {
	s.sample(prometheus.CounterValue, name, help, float64(value))
}

func (s scrape) gauge(name, help string, value int64) {
	s.sample(prometheus.GaugeValue, name, help, float64(value))
}

func (s scrape) flag(name, help string, set bool) {
	var value int64
	if set {
		value = 1
	}
	s.gauge(name, help, value)
}

func (s scrape) sample(kind prometheus.ValueType, name, help string, value float64) {
	labels := prometheus.Labels{}
	for i := 0; i < len(s.labels); i += 2 {
		labels[s.labels[i]] = s.labels[i+1]
	}
	s.out <- prometheus.MustNewConstMetric(prometheus.NewDesc(prefix+name, help, nil, labels), kind, value)
}
