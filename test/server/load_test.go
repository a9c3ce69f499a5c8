package server_test

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
)

const (
	loadCallers    = 20
	loadPromotions = 10
)

// BenchmarkLoad has 20 callers make 10 promotions each, to a branch of their
// own in one repository, with every request attended, and sent twice at once. Each further
// round shows whether the server's memory stays flat:
//
//	go test ./test/server -run '^$' -bench Load -benchtime 3x -v
func BenchmarkLoad(b *testing.B) {
	w := newWorld(b)
	for caller := range loadCallers {
		gitserver.Write(b, w.dir, map[string]string{fmt.Sprint("token-", caller): loadToken(caller)})
		w.fileLines += fmt.Sprintf(`- {name: team-%[1]d, tokenFile: token-%[1]d, clusters: [local], credentials: {gitToken: {env: SHOP_GIT}},
   sources: [%[2]q], destinations: [{repo: %[2]q, branches: [stage/team-%[1]d]}]}
`, caller, w.repo.URL)
	}
	// A limit that the first round fills, so that later ones must add nothing.
	w.fileLines += "limits: {results: 200}"
	server := w.serve(anyPort)
	b.Logf("at start: %s", server.footprint())

	var mutex sync.Mutex
	var waits []time.Duration
	send := func(caller int, request fields) answer {
		for {
			sent := time.Now()
			got := server.post("promote", loadToken(caller), request)
			mutex.Lock()
			waits = append(waits, time.Since(sent))
			mutex.Unlock()
			if got.Result != "running" {
				return got
			}
		}
	}
	source, rounds := w.request("", nil)["source"], 0
	for b.Loop() {
		rounds++
		var callers sync.WaitGroup
		for caller := range loadCallers {
			callers.Go(func() {
				for number := range loadPromotions {
					id := fmt.Sprintf("r%d-p%d", rounds, number)
					request := fields{
						"id": id, "source": source, "cluster": "local", "stages": stagePath,
						"branch": fmt.Sprint("stage/team-", caller), "image": "registry.example.com/shop/web:" + id, "attended": true,
					}
					twin := later(func() answer { return send(caller, request) })
					if first, second := send(caller, request), twin(); first.Result != "promoted" || first.Commit != second.Commit {
						b.Errorf("caller %d, %s: %+v and %+v", caller, id, first, second)
					}
				}
			})
		}
		callers.Wait()
		w.expectCommits(rounds * loadCallers * loadPromotions)
		b.Logf("after round %d: %s", rounds, server.footprint())
	}
	slowest := slices.Max(waits)
	if slowest >= kargoTimeout {
		b.Errorf("an answer took %s", slowest)
	}
	b.ReportMetric(slowest.Seconds(), "slowest-answer-s")
	b.ReportMetric(float64(len(waits))/float64(rounds), "answers/op")
}

func loadToken(caller int) string { return fmt.Sprintf("load-token-%010d", caller) }

func (p *process) footprint() string {
	_, page := p.page("/metrics")
	value := func(name string) float64 {
		return check.Value(strconv.ParseFloat(regexp.MustCompile(`(?m)^` + name + ` (.*)$`).FindStringSubmatch(page)[1], 64))(p.t)
	}
	return fmt.Sprintf("%.1f MiB resident, next collection at %.1f MiB, %.0f goroutines, %.0f open files, %.0f results kept",
		value("process_resident_memory_bytes")/(1<<20), value("go_memstats_next_gc_bytes")/(1<<20),
		value("go_goroutines"), value("process_open_fds"), value("rendergate_results_kept"))
}
