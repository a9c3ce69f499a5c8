// Bench times rendergate beside the real `kustomize build --enable-helm`, against
// a real API server. docs/performance.md has the method and the current figures.
//
//	go run ./test/bench [-dir FLEET] [-program FILE] [-runs N] [-only PART,...]
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"filippo.io/age"

	"github.com/rendergate/rendergate/test/apiserver"
	"github.com/rendergate/rendergate/test/tool"
)

type bench struct {
	scratch string
	// repo is a copy of the fleet, so the user's folder is never written to.
	repo string
	// program is the rendergate that is measured.
	program    string
	runs       int
	env        []string
	kubeconfig string
	recipient  string
	// stages holds each app's stages.
	stages map[string][]string
}

// part is one table of the output.
type part struct {
	name string
	run  func(*bench) error
}

// parts run in this order, because the last three apply objects or change the sources.
var parts = []part{
	{"one", (*bench).oneStage},
	{"fleet", (*bench).fleet},
	{"scale", (*bench).scale},
	{"objects", (*bench).manyObjects},
	{"growth", (*bench).growth},
	{"revision", (*bench).revision},
	{"applied", (*bench).applied},
	{"drift", (*bench).drift},
	{"keep", (*bench).keep},
}

func partNames() []string {
	var names []string
	for _, p := range parts {
		names = append(names, p.name)
	}
	return names
}

func main() {
	dir := flag.String("dir", "", "a `folder` with <app>/stages/<stage> and .reference/<app>/<stage>; default: a generated fleet")
	program := flag.String("program", "", "the rendergate `binary` to measure; default: one built from this checkout")
	runs := flag.Int("runs", 5, "runs of each command; the median counts")
	only := flag.String("only", strings.Join(partNames(), ","), "the `parts` to run")
	flag.Parse()
	if err := run(*dir, *program, *runs, strings.Split(*only, ",")); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(dir, program string, runs int, only []string) (err error) {
	if runs < 1 {
		return errors.New("-runs must be at least 1")
	}
	for _, name := range only {
		if !slices.Contains(partNames(), name) {
			return fmt.Errorf("-only has no part %q; choose from %s", name, strings.Join(partNames(), ", "))
		}
	}
	b := &bench{runs: runs}
	if b.scratch, err = os.MkdirTemp("", "rendergate-bench-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.scratch)) }()
	server, err := apiserver.Start()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()
	b.kubeconfig = server.Kubeconfig
	if b.program, err = b.findOrBuild(program); err != nil {
		return err
	}
	if err := b.setUp(dir); err != nil {
		return err
	}
	fmt.Printf("%d cores, %s, median of %d interleaved runs\n", runtime.GOMAXPROCS(0), runtime.Version(), runs)
	for _, p := range parts {
		if !slices.Contains(only, p.name) {
			continue
		}
		if err := p.run(b); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) setUp(dir string) error {
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		return err
	}
	b.repo, b.recipient = filepath.Join(b.scratch, "repo"), identity.Recipient().String()
	b.env = []string{
		"PATH=" + tool.Dir() + string(os.PathListSeparator) + os.Getenv("PATH"), "HOME=" + b.scratch, "GIT_CONFIG_NOSYSTEM=1",
		"SOPS_AGE_KEY=" + identity.String(),
	}
	if dir == "" {
		err = writeFiles(b.repo, generatedFleet())
	} else {
		err = copySources(dir, b.repo)
	}
	if err != nil {
		return err
	}
	if err := b.findStages(); err != nil {
		return err
	}
	return b.startHistory()
}

func (b *bench) findOrBuild(program string) (string, error) {
	if program != "" {
		return filepath.Abs(program)
	}
	built := filepath.Join(b.scratch, "rendergate")
	build := exec.Command("go", "build", "-o", built, "./cmd/rendergate")
	build.Dir, build.Stderr = tool.Repository(), os.Stderr
	return built, build.Run()
}

func (b *bench) startHistory() error {
	if err := b.inOrder(command{"git", "init", "-q"}); err != nil {
		return err
	}
	return b.commit()
}

func (b *bench) findStages() error {
	references, _ := filepath.Glob(filepath.Join(b.repo, ".reference", "*", "*"))
	b.stages = map[string][]string{}
	for _, reference := range references {
		app := filepath.Base(filepath.Dir(reference))
		b.stages[app] = append(b.stages[app], filepath.Base(reference))
	}
	if len(references) == 0 {
		return errors.New("the folder has no .reference/<app>/<stage> for kustomize to build")
	}
	return nil
}

func (b *bench) commit() error {
	_, err := b.time(command{"git", "add", "-Af"})
	if err == nil {
		_, err = b.time(command{"git", "-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0", "commit", "-qm", "Sources"})
	}
	return err
}
