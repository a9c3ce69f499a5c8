package main

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rendergate/rendergate/test/tool"
)

type command []string

// cost is a whole process's, or that of several run on all cores.
type cost struct {
	wall time.Duration
	// peak is the largest resident size, in bytes.
	peak int64
}

func (c cost) seconds() string   { return fmt.Sprintf("%.2f s", c.wall.Seconds()) }
func (c cost) megabytes() string { return fmt.Sprintf("%d MB", c.peak/1e6) }

func (c cost) over(other cost) float64 { return c.wall.Seconds() / other.wall.Seconds() }

// time fails unless every command exits 0, so a figure is never that of an error.
func (b *bench) time(commands ...command) (cost, error) {
	var total cost
	var mutex sync.Mutex
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	start := time.Now()
	for _, words := range commands {
		group.Go(func() error {
			var stderr bytes.Buffer
			process := exec.Command(words[0], words[1:]...) //nolint:gosec // Our own commands.
			process.Dir, process.Env, process.Stderr = b.repo, b.env, &stderr
			if err := process.Run(); err != nil {
				return fmt.Errorf("%s: %w\n%s", strings.Join(words[:min(len(words), 4)], " "), err, stderr.Bytes())
			}
			usage, _ := process.ProcessState.SysUsage().(*syscall.Rusage)
			peak := usage.Maxrss
			if runtime.GOOS != "darwin" {
				peak *= 1024
			}
			mutex.Lock()
			defer mutex.Unlock()
			total.peak = max(total.peak, peak)
			return nil
		})
	}
	err := group.Wait()
	total.wall = time.Since(start)
	return total, err
}

// interleave takes turns, so that a change in the machine's load hits each alike.
func (b *bench) interleave(runs int, rivals ...[]command) ([]cost, error) {
	samples := make([][]time.Duration, len(rivals))
	costs := make([]cost, len(rivals))
	for range runs {
		for i, commands := range rivals {
			sample, err := b.time(commands...)
			if err != nil {
				return nil, err
			}
			samples[i], costs[i].peak = append(samples[i], sample.wall), max(costs[i].peak, sample.peak)
		}
	}
	for i, walls := range samples {
		slices.Sort(walls)
		costs[i].wall = (walls[(runs-1)/2] + walls[runs/2]) / 2
	}
	return costs, nil
}

func installed(name string) string { return filepath.Join(tool.Dir(), name) }

func baseline(app, stage string) command {
	return command{installed("kustomize"), "build", "--enable-helm", "--load-restrictor", "LoadRestrictionsNone", ".reference/" + app + "/" + stage}
}

func (b *bench) rendergate(verb string, stages []string, flags ...string) []command {
	return []command{slices.Concat([]string{b.program(), verb, "--out", "out/{app}/{stage}"}, flags, stages)}
}

// promote makes no commit for a stage that already has one.
func (b *bench) promote(stages ...string) (cost, error) {
	return b.time(b.rendergate("promote", stages, "--secrets", "sops", "--age-recipient", b.recipient, "--timeout", "30m")...)
}
