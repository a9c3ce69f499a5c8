package stage_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/internal/gate"
	"github.com/rendergate/rendergate/internal/git"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/source"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
	"github.com/rendergate/rendergate/test/harness"
	"github.com/rendergate/rendergate/test/project"
)

// distant is a commit whose files must each be fetched before they are read.
type distant struct {
	*git.Files
	// failing is the number of the one call that fails, counted from 1.
	failing int

	mutex          sync.Mutex
	fetched        map[string]bool
	calls, fetches int
}

// errOutage could pass for an absent file, as when a scratch folder is gone.
var errOutage = fault.Errorf(fault.Temporary, "the host is down: %w", fs.ErrNotExist)

func (d *distant) call() error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.calls++; d.calls == d.failing {
		return errOutage
	}
	return nil
}

func (d *distant) Lacks(_ context.Context, name string) bool {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return !d.fetched[name]
}

func (d *distant) Fetch(_ context.Context, names []string) error {
	if err := d.call(); err != nil {
		return err
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.fetches++
	for _, name := range names {
		d.fetched[name] = true
	}
	return nil
}

func (d *distant) Read(ctx context.Context, name string) ([]byte, error) {
	if err := d.call(); err != nil {
		return nil, err
	}
	if d.Lacks(ctx, name) {
		return nil, fmt.Errorf("%s was not fetched", name)
	}
	return d.Files.Read(ctx, name)
}

func mountHead(t *testing.T, p *project.Project, failing int) (source.Root, *distant) {
	t.Helper()
	head := check.Value(check.Value(git.Find(p.Dir, git.Options{}))(t).FilesAt(t.Context(), "HEAD"))(t)
	commit := &distant{Files: head, failing: failing, fetched: map[string]bool{}}
	return check.Value(source.Mount(t.Context(), t.TempDir(), commit))(t), commit
}

func loadFrom(t *testing.T, p *project.Project, root source.Root) (inputs.Source, error) {
	t.Helper()
	pass, _ := p.Open()
	loaded, err := pass.Loader.Load(t.Context(), inputs.Request{Root: root, Dir: filepath.Join(root.Dir(), project.Stage)})
	if err != nil {
		return inputs.Source{}, err
	}
	return loaded.Source(), nil
}

// tangled has a stage that reads files in every way there is.
func tangled(t *testing.T) *project.Project {
	t.Helper()
	p := project.New(t, project.Files{
		".gitattributes":      "*.conf -text\n",
		"rendergate.yaml":     "appliedBy: argocd\n",
		"web/rendergate.yaml": "secrets: {policy: plain}\n",
		project.Settings:      "ignore:\n- {target: {kind: Deployment}, paths: [/spec/replicas]}\n",
		project.Stage + "/kustomization.yaml": "resources: [../../linked, ../../../shared/extra.yaml]\ncomponents: [../../../shared/component]\n" +
			"configMapGenerator:\n- {name: conf, namespace: shop, files: [conf/app.conf]}\n",
		project.Stage + "/conf/app.conf":      "line\r\n",
		"shared/extra.yaml":                   project.ConfigMap("shop", "extra", "a: b"),
		"shared/component/kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\ncommonAnnotations: {a: b}\n",
		"shared/values.yaml":                  "tier: bronze\n",
		"shared/files/one.txt":                "one\n",
		"shared/library/Chart.yaml":           "apiVersion: v2\nname: library\nversion: 1.0.0\n",
		"shared/library/templates/a.yaml":     project.ConfigMap("shop", "library", "a: b"),
		harness.ChartDir + "Chart.yaml":       "apiVersion: v2\nname: web\nversion: 1.0.0\ndependencies:\n- {name: library, version: 1.0.0, repository: 'file://../../../../shared/library'}\n",
		harness.ChartDir + ".helmignore":      "*.bin\n",
		harness.ChartDir + "ignored.bin":      "ignored",
		project.Templates + "files.yaml":      project.ConfigMap("shop", "files", `one: {{ .Files.Get "files/one.txt" | quote }}`),
		"other/kustomization.yaml":            "resources: []\n",
	})
	for link, target := range (project.Files{"web/linked": "base", "web/base/values.yaml": "../../shared/values.yaml", harness.ChartDir + "files": "../../../../shared/files"}) {
		check.NoError(t, os.Symlink(target, link))
	}
	p.Commit("Link", nil)
	return p
}

func TestACommitGivesAStageWhatItsCheckoutDoes(t *testing.T) {
	p := tangled(t)
	want := check.Value(loadFrom(t, p, check.Value(source.OpenRoot(p.Dir))(t)))(t)
	root, commit := mountHead(t, p, 0)
	check.Equal(t, "the source", check.Value(loadFrom(t, p, root))(t), want)

	// Whichever read fails, and whoever made it, the stage fails for that reason.
	for failing := 1; failing <= commit.calls; failing++ {
		root, _ := mountHead(t, p, failing)
		_, err := loadFrom(t, p, root)
		check.Kind(t, err, fault.Temporary)
		check.Equal(t, "the error", err.Error(), errOutage.Error())
	}
}

func TestACommitHasTheStagesOfItsCheckout(t *testing.T) {
	p := tangled(t)
	root, commit := mountHead(t, p, 0)
	want := []string{filepath.Join(root.Dir(), "other"), filepath.Join(root.Dir(), project.Stage)}
	check.Equal(t, "the stages", check.Value(fleet.Stages(root, root.Dir()))(t), want)
	for failing := 1; failing <= commit.calls; failing++ {
		root, _ := mountHead(t, p, failing)
		_, err := fleet.Stages(root, root.Dir())
		check.Kind(t, err, fault.Temporary, errOutage.Error())
	}
}

func TestFilesComeInFewRequests(t *testing.T) {
	const apps = 60
	all := project.Files{"docs/film.mp4": "large", harness.ChartDir + ".helmignore": "*.bin\n", harness.ChartDir + "ignored.bin": "large"}
	for n := range apps {
		all[fmt.Sprintf("%s%d/a.yaml", project.Templates, n)] = project.ConfigMap("shop", fmt.Sprint("a", n), "a: b")
		for name, text := range harness.App("shop", project.Files{"templates/a.yaml": project.ConfigMap("shop", "a", "a: b"), "README.md": "Text"}) {
			all[fmt.Sprintf("apps/%d/%s", n, name)] = text
		}
	}
	p := project.New(t, all)

	root, commit := mountHead(t, p, 0)
	check.Value(loadFrom(t, p, root))(t)
	check.Equal(t, "the requests for a stage, its base, .helmignore and the chart", commit.fetches, 4)
	for name := range commit.fetched {
		check.Equal(t, name+" is needed", strings.HasPrefix(name, "web/") && !strings.HasSuffix(name, ".bin"), true)
	}

	root, commit = mountHead(t, p, 0)
	stages := check.Value(fleet.Stages(root, root.Dir()))(t)
	check.Equal(t, "the stages, and the requests to find them", []int{len(stages), commit.fetches}, []int{apps + 1, 1})
	pass, _ := p.Open()
	for _, dir := range stages {
		check.Value(pass.Loader.Load(t.Context(), inputs.Request{Root: root, Dir: dir, Depth: inputs.Digests}))(t)
	}
	if commit.fetches > 15 || commit.fetched["docs/film.mp4"] {
		t.Errorf("%d stages took %d requests; the film came: %t", len(stages), commit.fetches, commit.fetched["docs/film.mp4"])
	}
}

func TestABloblessCloneChecksTheRecordedSource(t *testing.T) {
	p := tangled(t)
	p.Promote()
	p.Commit("Move on", project.Files{project.Values: "tier: gold\n", "shared/files/one.txt": "two\n", "web/rendergate.yaml": "{}\n"})
	host := gitserver.Start(t, gitserver.Options{Anonymous: true})
	origin := host.Repo(t, "repo", nil)
	p.Git("push", "--quiet", origin.Dir, "main")
	t.Chdir(gitserver.Clone(t, origin.URL, "--filter=blob:none"))
	check.Equal(t, "the work tree differs", len(p.Verify().Differences) > 0, true)
	p.Options.RecordedSource = true
	check.Equal(t, "the recorded source differs", len(p.Verify().Differences) > 0, false)

	// Without the older blobs, there is no verdict.
	gitserver.Git(t, ".", "remote", "set-url", "origin", origin.URL+".gone")
	_, err := p.TryVerify(gate.Options{})
	check.Error(t, err, "cannot get the recorded source commit", "files that a partial clone left out are needed")
}

func TestARecordedSourceReadsLargeFilesAndStaysInItsRoot(t *testing.T) {
	const content = "tier: large\n"
	id := strings.TrimPrefix(source.Digest([]byte(content)), "sha256:")
	p := project.New(t, project.Files{project.Values: fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n", id, len(content))})
	pointer := p.Head()
	outside := filepath.Join(t.TempDir(), "values.yaml")
	check.NoError(t, os.WriteFile(outside, []byte("tier: outside\n"), 0o600))
	p.Remove(project.Values)
	check.NoError(t, os.Symlink(outside, project.Values))
	p.Commit("Link", nil)
	loadAt := func(revision string) (inputs.Source, error) {
		pass, target := p.Open()
		return loadFrom(t, p, check.Value(pass.Workspace.SourceAt(t.Context(), target, revision, ""))(t))
	}

	_, err := loadAt("HEAD")
	check.Error(t, err, project.Values+" leads outside the root")
	_, err = loadAt(pointer)
	check.Error(t, err, "git lfs fetch")
	p.Write(project.Files{strings.Join([]string{".git/lfs/objects", id[:2], id[2:4], id}, "/"): content})
	check.Equal(t, "the digest", check.Value(loadAt(pointer))(t).Files[project.Values], "sha256:"+id)
}
