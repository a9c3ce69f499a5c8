package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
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
	// cpu is user and system time.
	cpu time.Duration
	// peak is the largest resident size, in bytes.
	peak int64
}

func (c cost) seconds() string    { return fmt.Sprintf("%.2f s", c.wall.Seconds()) }
func (c cost) cpuSeconds() string { return fmt.Sprintf("%.2f s", c.cpu.Seconds()) }
func (c cost) megabytes() string  { return fmt.Sprintf("%d MB", c.peak/1e6) }

func (c cost) over(other cost) float64 { return c.wall.Seconds() / other.wall.Seconds() }

func (c cost) cpuOver(other cost) float64 { return c.cpu.Seconds() / other.cpu.Seconds() }

// median takes the middle of each figure on its own.
func median(samples []cost) cost {
	var walls, cpus []time.Duration
	var peaks []int64
	for _, sample := range samples {
		walls, cpus, peaks = append(walls, sample.wall), append(cpus, sample.cpu), append(peaks, sample.peak)
	}
	return cost{wall: middle(walls), cpu: middle(cpus), peak: middle(peaks)}
}

func middle[T ~int64](figures []T) T {
	slices.Sort(figures)
	return (figures[(len(figures)-1)/2] + figures[len(figures)/2]) / 2
}

// execute runs a command in the repository. A nil stdout discards what it prints.
func (b *bench) execute(words command, stdout io.Writer) (*os.ProcessState, error) {
	var stderr bytes.Buffer
	process := exec.Command(words[0], words[1:]...)
	process.Dir, process.Stdout, process.Stderr = b.repo, stdout, &stderr
	process.Env = append(slices.Clone(b.env), "KUBECONFIG="+b.kubeconfig)
	if err := process.Run(); err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", strings.Join(words[:min(len(words), 4)], " "), err, stderr.Bytes())
	}
	return process.ProcessState, nil
}

func (b *bench) output(words command) ([]byte, error) {
	var stdout bytes.Buffer
	_, err := b.execute(words, &stdout)
	return stdout.Bytes(), err
}

// inOrder stops at the first command that fails. Its error has both streams,
// since rendergate reports differences on standard output.
func (b *bench) inOrder(commands ...command) error {
	for _, words := range commands {
		if stdout, err := b.output(words); err != nil {
			return fmt.Errorf("%w%s", err, stdout)
		}
	}
	return nil
}

// time fails unless every command exits 0, so a figure is never that of an error.
func (b *bench) time(commands ...command) (cost, error) {
	var total cost
	var mutex sync.Mutex
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	start := time.Now()
	for _, words := range commands {
		group.Go(func() error {
			finished, err := b.execute(words, nil)
			if err != nil {
				return err
			}
			usage, _ := finished.SysUsage().(*syscall.Rusage)
			peak := usage.Maxrss
			if runtime.GOOS != "darwin" {
				peak *= 1024
			}
			mutex.Lock()
			defer mutex.Unlock()
			total.peak = max(total.peak, peak)
			total.cpu += finished.UserTime() + finished.SystemTime()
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
		costs[i].wall = middle(walls)
	}
	return costs, nil
}

func installed(name string) string { return filepath.Join(tool.Dir(), name) }

func baseline(app, stage string) command {
	return command{installed("kustomize"), "build", "--enable-helm", "--load-restrictor", "LoadRestrictionsNone", ".reference/" + app + "/" + stage}
}

func (b *bench) rendergate(verb string, stages []string, flags ...string) []command {
	return []command{slices.Concat([]string{b.program, verb, "--out", "out/{app}/{stage}"}, flags, stages)}
}

// promote makes no commit for a stage that already has one.
func (b *bench) promote(stages ...string) (cost, error) {
	return b.time(b.rendergate("promote", stages, append(b.underSops(), "--timeout", "30m")...)...)
}

func (b *bench) underSops() []string {
	return []string{"--secrets", "sops", "--age-recipient", b.recipient}
}
