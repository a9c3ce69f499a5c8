package main

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/rendergate/rendergate/internal/lock"
)

func (b *bench) apps() []string { return slices.Sorted(maps.Keys(b.stages)) }

func stagePath(app, stage string) string { return app + "/stages/" + stage }

func (b *bench) oneStage() error {
	fmt.Println("\n| One stage | kustomize | verify | Ratio | First promote | Its peak memory |\n| --- | --- | --- | --- | --- | --- |")
	logSum := 0.0
	for _, app := range b.apps() {
		stage := b.stages[app][0]
		promotion, err := b.promote(stagePath(app, stage))
		if err != nil {
			return err
		}
		costs, err := b.interleave(b.runs, []command{baseline(app, stage)}, b.rendergate("verify", []string{stagePath(app, stage)}))
		if err != nil {
			return err
		}
		logSum += math.Log(costs[0].over(costs[1]))
		fmt.Printf("| %s | %s | %s | %.1fx | %s | %s |\n", app, costs[0].seconds(), costs[1].seconds(), costs[0].over(costs[1]), promotion.seconds(), promotion.megabytes())
	}
	fmt.Printf("| Geometric mean | | | %.2fx | | |\n", math.Exp(logSum/float64(len(b.stages))))
	return nil
}

func (b *bench) all() (stages []string, baselines []command) {
	for _, app := range b.apps() {
		for _, stage := range b.stages[app] {
			stages, baselines = append(stages, stagePath(app, stage)), append(baselines, baseline(app, stage))
		}
	}
	return stages, baselines
}

// longRuns is for commands that take about a minute, and so vary little.
func (b *bench) longRuns() int { return min(b.runs, 3) }

func (b *bench) fleet() error {
	stages, baselines := b.all()
	if _, err := b.promote(stages...); err != nil {
		return err
	}
	costs, err := b.interleave(b.longRuns(), baselines, b.rendergate("verify", stages), b.rendergate("verify", stages, "--if-changed"),
		[]command{{b.program, "status"}})
	if err != nil {
		return err
	}
	fmt.Printf("\n| %d stages (%d runs) | Time | Ratio | Peak memory |\n| --- | --- | --- | --- |\n", len(stages), b.longRuns())
	fmt.Printf("| kustomize, on all cores | %s | | |\n", costs[0].seconds())
	for i, name := range []string{"verify", "verify --if-changed"} {
		fmt.Printf("| %s | %s | %.1fx | %s |\n", name, costs[i+1].seconds(), costs[0].over(costs[i+1]), costs[i+1].megabytes())
	}
	fmt.Printf("| status | %s | | %s |\n", costs[3].seconds(), costs[3].megabytes())
	return nil
}

// scale copies each stage with its output, since promoting them all would take
// far longer than the measurement. Verifying a copy is the same work.
func (b *bench) scale() error {
	const factor = 10
	stages, _ := b.all()
	if _, err := b.promote(stages...); err != nil {
		return err
	}
	many := slices.Clone(stages)
	for _, app := range b.apps() {
		for _, stage := range b.stages[app] {
			for n := 1; n < factor; n++ {
				name := fmt.Sprintf("%s-copy%d", stage, n)
				if err := b.copyStage(app, stage, name); err != nil {
					return err
				}
				many = append(many, stagePath(app, name))
			}
		}
	}
	if err := b.commit(); err != nil {
		return err
	}
	costs, err := b.interleave(1, b.rendergate("verify", stages), b.rendergate("verify", many))
	if err != nil {
		return err
	}
	fmt.Println("\n| verify (1 run) | Time | Peak memory |\n| --- | --- | --- |")
	fmt.Printf("| %d stages | %s | %s |\n| %d stages | %s | %s |\n| Ratio | %.1fx | %.2fx |\n",
		len(stages), costs[0].seconds(), costs[0].megabytes(), len(many), costs[1].seconds(), costs[1].megabytes(),
		costs[1].over(costs[0]), float64(costs[1].peak)/float64(costs[0].peak))
	return nil
}

func (b *bench) copyStage(app, from, to string) error {
	for _, dir := range []string{filepath.Join(b.repo, app, "stages"), filepath.Join(b.repo, "out", app)} {
		if err := os.CopyFS(filepath.Join(dir, to), os.DirFS(filepath.Join(dir, from))); err != nil {
			return err
		}
	}
	path := filepath.Join(b.repo, "out", app, to, lock.FileName)
	text, err := os.ReadFile(path) //nolint:gosec // In our scratch folder.
	if err != nil {
		return err
	}
	return os.WriteFile(path, bytes.ReplaceAll(text, []byte(stagePath(app, from)), []byte(stagePath(app, to))), 0o600) //nolint:gosec // In our scratch folder.
}

// apply promotes an app's first stage in clear, applies it, and gives its folder.
func (b *bench) apply(app string) (string, error) {
	out := "plain/" + app
	if _, err := os.Stat(filepath.Join(b.repo, out)); err == nil {
		return out, nil
	}
	if _, err := b.time(command{b.program, "promote", stagePath(app, b.stages[app][0]), "--out", out, "--secrets", "plain"}); err != nil {
		return "", err
	}
	return out, b.applyFolder(app, filepath.Join(b.repo, out))
}

// applyFolder makes an app's namespace and CRDs, then the rest.
func (b *bench) applyFolder(app, dir string) error {
	kubectl := installed("kubectl")
	steps := []command{{kubectl, "create", "namespace", app}}
	if crds, _ := filepath.Glob(filepath.Join(dir, "customresourcedefinition-*")); len(crds) > 0 {
		apply := command{kubectl, "apply", "--server-side"}
		for _, crd := range crds {
			apply = append(apply, "-f", crd)
		}
		steps = append(steps, apply, command{kubectl, "wait", "--for=condition=Established", "crd", "--all"})
	}
	return b.inOrder(append(steps, command{kubectl, "apply", "--server-side", "-f", dir})...)
}

// applied is oneStage once the stage is in the cluster, when it needs no second pass to pipeline.
func (b *bench) applied() error {
	fmt.Println("\n| One applied stage | kustomize | verify | Ratio |\n| --- | --- | --- | --- |")
	logSum := 0.0
	for _, app := range b.apps() {
		out, err := b.apply(app)
		if err != nil {
			return err
		}
		stage := b.stages[app][0]
		costs, err := b.interleave(b.runs, []command{baseline(app, stage)}, []command{{b.program, "verify", stagePath(app, stage), "--out", out}})
		if err != nil {
			return err
		}
		logSum += math.Log(costs[0].over(costs[1]))
		fmt.Printf("| %s | %s | %s | %.1fx |\n", app, costs[0].seconds(), costs[1].seconds(), costs[0].over(costs[1]))
	}
	fmt.Printf("| Geometric mean | | | %.2fx |\n", math.Exp(logSum/float64(len(b.stages))))
	return nil
}

// drift checks the app with the most files both ways.
func (b *bench) drift() error {
	var app, out string
	var files []string
	for _, candidate := range b.apps() {
		dir, err := b.apply(candidate)
		if err != nil {
			return err
		}
		if written, _ := filepath.Glob(filepath.Join(b.repo, dir, "*.yaml")); len(written) > len(files) {
			app, out, files = candidate, dir, written
		}
	}
	kubectl := installed("kubectl")
	costs, err := b.interleave(b.longRuns(), []command{{kubectl, "diff", "--server-side", "-f", out}}, []command{{b.program, "drift", "--out", out}})
	if err != nil {
		return err
	}
	fmt.Printf("\n| Drift (%d runs) | kubectl diff --server-side | drift | Ratio |\n| --- | --- | --- | --- |\n| %s, %d objects | %s | %s | %.1fx |\n",
		b.longRuns(), app, len(files), costs[0].seconds(), costs[1].seconds(), costs[0].over(costs[1]))
	return nil
}
