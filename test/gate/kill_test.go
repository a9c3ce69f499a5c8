package gate_test

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/harness"
)

// many gives forty objects that all change with the cluster, so that writing takes a while.
func many() files {
	return files{templates + "many.yaml": `{{- $replicas := lookup "v1" "ConfigMap" .Release.Namespace "sizing" | dig "data" "replicas" "1" }}
{{- range until 40 }}
---
` + configMap("", "many-{{ . }}", "replicas: {{ quote $replicas }}") + "{{- end }}\n"}
}

// killWhen sends SIGKILL once the moment has come, and reports whether the program was still running.
func (w *world) killWhen(moment func() bool, args []string) bool {
	w.T.Helper()
	command := w.Command(args...)
	check.NoError(w.T, command.Start())
	ended := make(chan struct{})
	go func() {
		_ = command.Wait()
		close(ended)
	}()
	for !moment() {
		select {
		case <-ended:
			return false
		case <-time.After(200 * time.Microsecond):
		}
	}
	_ = command.Process.Kill()
	<-ended
	return !command.ProcessState.Exited()
}

// changes gives a moment: when a file or folder first differs from what it is now.
func changes(path string) func() bool {
	stamp := func() string {
		if info, err := os.Stat(path); err == nil {
			return info.ModTime().String()
		}
		return ""
	}
	was := stamp()
	return func() bool { return stamp() != was }
}

func TestAKilledPromotionIsFinishedByTheNext(t *testing.T) {
	t.Parallel()
	remote := host(t, sources(many()))
	w := remote.clone(t, remote.URL)
	w.promote("--push")
	watched := []string{filepath.Join(remote.Dir, "objects"), filepath.Join(remote.Dir, "refs/heads/main")}
	for _, name := range []string{
		".git/objects/pack", ".git/index.lock", ".git/rendergate.journal", ".git/refs/heads/main.lock", ".git/refs/heads/main",
		lockFile, out + "/shop-configmap-many-5.yaml", deployment, ".git/index",
	} {
		watched = append(watched, filepath.Join(w.Dir, name))
	}
	killed := 0
	for i, path := range watched {
		w.size(fmt.Sprintf(`replicas: "%d"`, i+3))
		old := w.Head()
		if w.killWhen(changes(path), w.args("promote", "--push")) {
			killed++
		}
		if w.Head() != old {
			check.Contains(t, w.Git("show", "--format=", "--shortstat"), " 42 files changed")
		}
		w.run(0, "promote", "--push")
		check.Equal(t, "commits, killed at "+path, []string{w.Git("rev-parse", "HEAD~"), remote.Tip(t, "main")}, []string{old, w.Head()})
		w.isSound()
	}
	w.run(0, "verify")
	if killed == 0 {
		t.Error("every promotion ended before it could be killed")
	}
}

func TestAKilledRenderIsFinishedByTheNext(t *testing.T) {
	t.Parallel()
	w := newWorld(t, many())
	for i, name := range []string{lockFile, out, out + "/shop-configmap-many-5.yaml"} {
		w.size(fmt.Sprintf(`replicas: "%d"`, i+3))
		w.killWhen(changes(filepath.Join(w.Dir, name)), w.args("render"))
		w.run(0, "render")
		w.Commit("Rendered", nil)
		check.Equal(t, "files", len(w.tree("HEAD", out)), 43)
		w.run(0, "verify")
	}
}

func TestProcessesShareOneCheckout(t *testing.T) {
	t.Parallel()
	w := newWorld(t, files{"web/stages/dev/kustomization.yaml": "resources: [../../base]\n", templates + "id.yaml": configMap("", "id", "id: x{{ randAlpha 7 }}")})
	stages := []string{stage, stage, "web/stages/dev", "web/stages/dev"}
	outcomes := make([]harness.Outcome, len(stages))
	var group sync.WaitGroup
	for i, name := range stages {
		group.Go(func() { outcomes[i] = w.Try("promote", name, "--out", "rendered/{stage}", "--snapshot", w.snapshot) })
	}
	group.Wait()
	for _, outcome := range outcomes {
		check.Equal(t, outcome.String(), outcome.Status, 0)
	}
	check.Equal(t, "commits", w.Git("rev-list", "--count", "HEAD"), "3")
	w.isSound()
	w.Run(0, "verify", "web/stages/*", "--out", "rendered/{stage}", "--snapshot", w.snapshot)
}
