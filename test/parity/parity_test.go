// Package parity holds rendergate's output, byte for byte, to that of the real
// kustomize, with Helm 3 and with Helm 4.
//
// Each archive in testdata is laid out over shared.txtar, and each folder in its
// cases/ is one test. Where the archive also has reference/NAME, the real tools
// build that instead: it spells out by hand what rendergate adds.
package parity

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/rendergate/rendergate/test/chartserver"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
	"github.com/rendergate/rendergate/test/harness"
	"github.com/rendergate/rendergate/test/tool"
)

func TestMain(m *testing.M) { harness.Main(m) }

func archive(t *testing.T, name string) map[string]string {
	t.Helper()
	parsed, err := txtar.ParseFile(filepath.Join("testdata", name+".txtar"))
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for _, file := range parsed.Files {
		files[file.Name] = string(file.Data)
	}
	return files
}

func layOut(t *testing.T, with helm, files map[string]string) string {
	t.Helper()
	tool.SkipIfShort(t, "needs kustomize")
	dir, all := gitserver.TempDir(t), archive(t, "shared")
	maps.Copy(all, files)
	if with.setting != "" {
		all["rendergate.yaml"] += with.setting
	}
	gitserver.Write(t, dir, all)
	return dir
}

func realBuild(t *testing.T, with helm, dir, stage string) (string, error) {
	t.Helper()
	command := exec.Command(tool.Path(t, "kustomize"), "build", stage,
		"--enable-helm", "--helm-command", tool.Path(t, with.program), "--load-restrictor", "LoadRestrictionsNone")
	var stderr bytes.Buffer
	home := t.TempDir()
	command.Dir, command.Stderr = dir, &stderr
	command.Env = append(gitserver.Env(), "HOME="+home, "TMPDIR="+home, "KUBECONFIG="+os.DevNull)
	output, err := command.Output()
	if err != nil || len(output) == 0 {
		return "", fmt.Errorf("the real kustomize gave no manifests (%s):\n%s", command.ProcessState, &stderr)
	}
	return string(output), nil
}

// compare runs rendergate first, because the real tools pull charts into the source.
func compare(t *testing.T, with helm, dir, stage, reference string, flags ...string) string {
	t.Helper()
	ours := harness.In(t, dir).Run(0, append([]string{"render", stage, "--offline"}, flags...)...).Lacks("# Warning")
	if wanted := check.Value(realBuild(t, with, dir, reference))(t); ours.Stdout != wanted {
		t.Errorf("the output differs:\n%s", udiff.Unified("real", "ours", wanted, ours.Stdout))
	}
	return ours.Stdout
}

func TestOutputEqualsTheRealTools(t *testing.T) {
	t.Run("helm3", func(t *testing.T) {
		compareCases(t, helm3, "entries", "charts", "layers", "kustomize", "crds", "configmaps", "custom", "large")
	})
	// The other archives are about what Kustomize does with a chart's output.
	t.Run("helm4", func(t *testing.T) { compareCases(t, helm4, "entries", "charts", "layers") })
}

func compareCases(t *testing.T, with helm, archives ...string) {
	t.Parallel()
	for _, name := range archives {
		dir := layOut(t, with, archive(t, name))
		cases, err := os.ReadDir(filepath.Join(dir, "cases"))
		if err != nil {
			t.Fatal(err)
		}
		for _, found := range cases {
			t.Run(name+"/"+found.Name(), func(t *testing.T) {
				t.Parallel()
				stage, reference := "cases/"+found.Name(), "reference/"+found.Name()
				if _, err := os.Stat(filepath.Join(dir, reference)); err != nil {
					reference = stage
				}
				compare(t, with, dir, stage, reference)
			})
		}
	}
}

func TestSubchartArchive(t *testing.T) {
	t.Parallel()
	files := map[string]string{
		"stage/kustomization.yaml":                "helmCharts:\n- {name: outer, releaseName: shop, valuesInline: {inner: {greeting: packed}}}\n",
		"stage/charts/outer/Chart.yaml":           "apiVersion: v2\nname: outer\nversion: 1.0.0\ndependencies:\n- {name: inner, version: 2.0.0}\n",
		"stage/charts/outer/values.yaml":          "{}\n",
		"stage/charts/outer/charts/inner-2.0.tgz": string(chartserver.Archive(t, chartserver.Chart("inner", "2.0.0"))),
	}
	for _, with := range helms {
		compare(t, with, layOut(t, with, files), "stage", "stage")
	}
}

func TestChartsFromARepository(t *testing.T) {
	t.Parallel()
	server := chartserver.NewRepository(t, chartserver.Options{})
	for _, version := range []string{"1.0.0", "1.0.1", "1.1.0", "2.0.0-rc.1"} {
		server.Publish(t, chartserver.Chart("remote", version))
	}
	for _, fields := range []string{"version: 1.0.0, valuesInline: {greeting: hi}", "version: ~1.0", "debug: false", "devel: true"} {
		files := map[string]string{"stage/kustomization.yaml": fmt.Sprintf(
			"helmGlobals: {configHome: helm-home}\nhelmCharts:\n- {name: remote, releaseName: shop, repo: %q, %s}\n", server.URL, fields)}
		for _, with := range helms {
			compare(t, with, layOut(t, with, files), "stage", "stage")
		}
	}
}

func TestRemoteBases(t *testing.T) {
	t.Parallel()
	files := map[string]string{}
	// Kustomize keeps a remote base to its own folder.
	for name, text := range archive(t, "shared") {
		files["base/"+name] = text
	}
	files["base/kustomization.yaml"] = "helmCharts: [{name: web}]\nconfigMapGenerator: [{name: tuning}]\n"
	files["extra/kustomization.yaml"] = "kind: Component\ncommonAnnotations: {from: component}\n"
	remote := gitserver.Start(t, gitserver.Options{Anonymous: true}).Repo(t, "shop/platform", files)
	dir := layOut(t, helm3, map[string]string{"stage/kustomization.yaml": strings.ReplaceAll(`resources: ["URL//base?ref=main"]
components: ["URL//extra?ref=main"]
namePrefix: prod-
buildMetadata: [originAnnotations, transformerAnnotations]
`, "URL", remote.URL)})
	compare(t, helm3, dir, "stage", "stage")
}

func TestImageFlagEqualsKustomizeEdit(t *testing.T) {
	t.Parallel()
	digest := "sha256:" + strings.Repeat("ab", 32)
	for _, image := range []string{"nginx=nginx:2.0", "nginx=other.test:5000/nginx:2.0", "nginx=*:2.0", "nginx=other.test/nginx:*", "nginx=nginx@" + digest, "nginx:3@" + digest} {
		dir := layOut(t, helm3, nil)
		for _, stage := range []string{"stage", "edited"} {
			gitserver.Write(t, dir, map[string]string{stage + "/kustomization.yaml": "resources: [../base]\nimages:\n- {name: nginx, newName: mirror.test/nginx, newTag: old}\n"})
		}
		edit := exec.Command(tool.Path(t, "kustomize"), "edit", "set", "image", image)
		edit.Dir, edit.Env = filepath.Join(dir, "edited"), []string{"HOME=" + t.TempDir()}
		if output, err := edit.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		compare(t, helm3, dir, "stage", "edited", "--image", image)
	}
}
