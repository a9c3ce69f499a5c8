// Bench times rendergate beside the real `kustomize build --enable-helm`, against
// a real API server. docs/performance.md has the method and the current figures.
//
//	go run ./test/bench [-dir FLEET] [-runs N] [-only one,fleet,scale,objects,applied,drift]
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
	repo      string
	runs      int
	env       []string
	recipient string
	// stages holds each app's stages.
	stages map[string][]string
}

func main() {
	dir := flag.String("dir", "", "a `folder` with <app>/stages/<stage> and .reference/<app>/<stage>; default: a generated fleet")
	runs := flag.Int("runs", 5, "runs of each command; the median counts")
	only := flag.String("only", "one,fleet,scale,objects,applied,drift", "the `parts` to run")
	flag.Parse()
	if err := run(*dir, *runs, strings.Split(*only, ",")); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(dir string, runs int, parts []string) (err error) {
	if runs < 1 {
		return errors.New("-runs must be at least 1")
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
	if err := b.setUp(dir, server.Kubeconfig); err != nil {
		return err
	}
	fmt.Printf("%d cores, %s, median of %d interleaved runs\n", runtime.GOMAXPROCS(0), runtime.Version(), runs)
	// The last two parts apply objects to the server.
	for _, part := range []struct {
		name    string
		measure func() error
	}{{"one", b.oneStage}, {"fleet", b.fleet}, {"scale", b.scale}, {"objects", b.manyObjects}, {"applied", b.applied}, {"drift", b.drift}} {
		if slices.Contains(parts, part.name) {
			if err := part.measure(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *bench) setUp(dir, kubeconfig string) error {
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		return err
	}
	b.repo, b.recipient = filepath.Join(b.scratch, "repo"), identity.Recipient().String()
	b.env = []string{
		"PATH=" + tool.Dir() + string(os.PathListSeparator) + os.Getenv("PATH"), "HOME=" + b.scratch, "GIT_CONFIG_NOSYSTEM=1",
		"KUBECONFIG=" + kubeconfig, "SOPS_AGE_KEY=" + identity.String(),
	}
	build := exec.Command("go", "build", "-o", b.program(), "./cmd/rendergate") //nolint:gosec // Our own path.
	build.Dir, build.Stderr = tool.Repository(), os.Stderr
	if err := build.Run(); err != nil {
		return err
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
	if _, err := b.time(command{"git", "init", "-q"}); err != nil {
		return err
	}
	return b.commit()
}

func (b *bench) program() string { return filepath.Join(b.scratch, "rendergate") }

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
