package server

import (
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/rendergate/rendergate/internal/options"
	"github.com/rendergate/rendergate/step"
)

// maxDiffering bounds the series of one caller, who chooses their labels.
const maxDiffering = 2000

type metrics struct {
	handler  http.Handler
	answers  *prometheus.CounterVec
	jobs     *prometheus.CounterVec
	duration *prometheus.HistogramVec
	differs  *prometheus.GaugeVec

	mutex sync.Mutex
	// differing holds each caller's series of differs.
	differing map[*caller]map[stageLabels]bool
}

type stageLabels struct{ command, cluster, repo, branch, stage string }

func newMetrics(state func() queueState) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(registry)
	gauge := func(name, help string, value func() int) {
		add.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(value()) })
	}
	gauge("rendergate_jobs_waiting", "Jobs in the queue.", func() int { return state().waiting })
	gauge("rendergate_jobs_running", "Jobs at work.", func() int { return state().running })
	gauge("rendergate_jobs_paused", "Attended jobs that wait for a request before they push.", func() int { return state().paused })
	gauge("rendergate_results_kept", "Results kept for resends.", func() int { return state().kept })
	return &metrics{
		handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		answers: add.NewCounterVec(prometheus.CounterOpts{
			Name: "rendergate_answers_total", Help: "Answers, by HTTP status.",
		}, []string{"code"}),
		jobs: add.NewCounterVec(prometheus.CounterOpts{
			Name: "rendergate_jobs_total", Help: "Finished jobs, by result.",
		}, []string{"caller", "command", "result"}),
		duration: add.NewHistogramVec(prometheus.HistogramOpts{
			Name: "rendergate_job_duration_seconds", Help: "How long jobs ran, without their time in the queue.",
			Buckets: []float64{0.25, 0.5, 1, 2, 4, 10, 30, 60, 120, 300, 600},
		}, []string{"command"}),
		differs: add.NewGaugeVec(prometheus.GaugeOpts{
			Name: "rendergate_stage_differs", Help: "1 for each stage whose latest verdict from this command is differs.",
		}, []string{"caller", "command", "cluster", "repo", "branch", "stage"}),
		differing: map[*caller]map[stageLabels]bool{},
	}
}

func (m *metrics) observe(r *request, result *step.Result, took time.Duration) {
	m.jobs.WithLabelValues(r.caller.Name, r.command, string(result.Verdict)).Inc()
	m.duration.WithLabelValues(r.command).Observe(took.Seconds())

	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.differing[r.caller] == nil {
		m.differing[r.caller] = map[stageLabels]bool{}
	}
	for _, stage := range result.Stages {
		labels := stageLabels{r.command, r.clusterName, r.repoName, stage.Branch, stage.Stage}
		switch stage.Verdict {
		case step.Differs:
			m.setDiffers(r.caller, labels, true)
		case step.Same, step.Unchanged, step.Held:
			m.setDiffers(r.caller, labels, false)
		case step.Promoted:
			// The gate has just verified the new commit.
			m.setDiffers(r.caller, labels, false)
			labels.command = options.Verify
			m.setDiffers(r.caller, labels, false)
		}
	}
}

func (m *metrics) setDiffers(owner *caller, labels stageLabels, differs bool) {
	series := m.differing[owner]
	values := []string{owner.Name, labels.command, labels.cluster, labels.repo, labels.branch, labels.stage}
	if !differs {
		delete(series, labels)
		m.differs.DeleteLabelValues(values...)
	} else if len(series) < maxDiffering {
		series[labels] = true
		m.differs.WithLabelValues(values...).Set(1)
	}
}
