package output

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/internal/git"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/settings"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
)

type files = map[string]string

const (
	web      = "apiVersion: v1\ndata:\n  password: hunter2\nkind: ConfigMap\nmetadata:\n  name: web\n"
	webJSON  = `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "web"}}`
	workflow = "on: push\njobs:\n  test:\n    steps:\n    - run: |\n        apiVersion: v1\n        kind: Pod\n        metadata: {}\n"
	// linkTo starts the content of a file that is to be a link.
	linkTo = "-> "
)

// lockOf gives a stage's lock, which lists written as web.yaml.
func lockOf(t *testing.T, stage, written string) string {
	t.Helper()
	l := &lock.Lock{Format: lock.Format, Stage: stage, Files: files{"web.yaml": Digest([]byte(written))}}
	l.Secrets.Policy = settings.Refuse
	text, err := l.Marshal()
	check.NoError(t, err)
	return string(text)
}

// promoted writes a promoted folder with changes.
func promoted(t *testing.T, dir string, changes files) {
	t.Helper()
	all := files{lock.FileName: lockOf(t, "prod", web), "web.yaml": web}
	maps.Copy(all, changes)
	for name, text := range all {
		target, isLink := strings.CutPrefix(text, linkTo)
		if !isLink {
			gitserver.Write(t, dir, files{name: text})
			continue
		}
		check.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		check.NoError(t, os.Symlink(target, filepath.Join(dir, name)))
	}
}

func commitAll(t *testing.T, repo string) *git.Revision {
	t.Helper()
	gitserver.Commit(t, repo, "Folders", nil)
	checkout, err := git.Find(repo, git.Options{Getenv: func(string) string { return "" }, Scratch: t.TempDir()})
	check.NoError(t, err)
	destination, err := checkout.OpenCurrent(t.Context(), git.ReadOnly)
	check.NoError(t, err)
	return destination.Tip()
}

// difference is the one file of a folder that has a Problem. The zero value stands for none.
type difference struct {
	name, problem string
	adoptable     bool
}

func wantDifference(t *testing.T, folder *Folder, want difference) {
	t.Helper()
	all, err := folder.Manifests(nil)
	check.NoError(t, err)
	found := slices.DeleteFunc(all, func(file *File) bool { return file.Problem == "" })
	if len(found) == 0 && want.name == "" {
		return
	}
	if len(found) != 1 {
		t.Fatalf("%d files are differences, want %+v", len(found), want)
	}
	got := found[0]
	if got.Name != want.name || !strings.Contains(got.Problem, want.problem) || got.Adoptable != want.adoptable {
		t.Fatalf("got %s, which %s, and Adoptable is %v; want %+v", got.Name, got.Problem, got.Adoptable, want)
	}
	if strings.Contains(got.Problem, "hunter2") {
		t.Errorf("the problem quotes the file: %s", got.Problem)
	}
	// The proof that skips a render sees only these two.
	unlisted, err := folder.Unlisted()
	check.NoError(t, err)
	intact, err := folder.IsAsLocked("web.yaml")
	check.NoError(t, err)
	if intact && !folder.Lock.Edited && len(unlisted) == 0 {
		t.Error("the folder passes for the one that was promoted")
	}
}

func TestWhatIsADifferenceInACommitAndOnDisk(t *testing.T) {
	type change struct {
		files files
		want  difference
	}
	const adoptable, usersOwn = true, false
	one := func(name, text, problem string, adoptable bool) change {
		return change{files{name: text}, difference{name, problem, adoptable}}
	}
	twice := web + "kind: ConfigMap\n"
	ours, theirs := lockOf(t, "prod", web), lockOf(t, "dev", web)
	changes := map[string]change{
		"as promoted":     {},
		"another name":    {files: files{"web.yaml": "", ".Other.yml": web}},
		"JSON as YAML":    {files: files{"web.yaml": webJSON}},
		"a tidied file":   {files: files{"web.yaml": "# Ours.\r\n" + strings.ReplaceAll(web, "\n", "\r\n")}},
		"unread names":    {files: files{"README.md": web, "web.yaml.bak": web, "WEB.YAML": web, "docs/a.txt": web, ".gitattributes": "* text=auto"}},
		"empty YAML":      {files: files{"a.yaml": "", "b.yml": "# Nothing.\n---\n", "sub/c.yaml": "{}\n"}},
		"CI settings":     {files: files{".github/workflows/ci.yml": workflow, ".circleci/config.yml": "version: 2", ".gitlab-ci.yml": "test: {}"}},
		"other settings":  {files: files{".sops.yaml": "creation_rules: []", "sub/.sops.yaml": "a: b", ".vscode/settings.json": "{}"}},
		"skipped by both": {files: files{"renovate.json": `{"description": "` + SkipMarker + `"}`}},
		"another stage":   {files: files{"dev/" + lock.FileName: theirs, "dev/web.yaml": web, "dev/more": linkTo + "..", "dev/x/" + lock.FileName: ""}},
		"a written marker": {files: files{
			lock.FileName: lockOf(t, "prod", web+"note: "+SkipMarker+"\n"), "web.yaml": web + "note: " + SkipMarker + "\n",
		}},

		"in a subfolder":          one("disabled/web.yaml", web, "subfolder", adoptable),
		"JSON in a subfolder":     one("a/b/web.json", webJSON, "subfolder", adoptable),
		"in a CI folder":          one(".github/web.yaml", web, "subfolder", usersOwn),
		"as JSON":                 one("web.json", webJSON, "Flux ignores", adoptable),
		"a name that Flux skips":  one("cloudbuild.yaml", web, "Flux ignores", adoptable),
		"a link to a folder":      one("more", linkTo+"..", "link", adoptable),
		"a deep link to nothing":  one("docs/a/b.txt", linkTo+"gone", "link", adoptable),
		"a listed link":           one("web.yaml", linkTo+"../web.yaml", "link", adoptable),
		"a link as a lock":        one("x/"+lock.FileName, linkTo+"../"+lock.FileName, "link", adoptable),
		"an empty lock":           one("x/"+lock.FileName, "", "does not open", usersOwn),
		"a lock in conflict":      one("x/"+lock.FileName, "<<<<<<< HEAD\n"+theirs, "does not open", usersOwn),
		"a backup":                {files{"old/" + lock.FileName: ours, "old/web.yaml": web}, difference{"old/web.yaml", "subfolder", adoptable}},
		"a stage's neighbour":     {files{"dev/" + lock.FileName: theirs, "dev2/web.yaml": web}, difference{"dev2/web.yaml", "subfolder", adoptable}},
		"Flux's ignore file":      one(".sourceignore", "*.yaml", "Flux", adoptable),
		"Argo CD's settings":      one(".argocd-source.yaml", "directory: {exclude: '*'}", "Argo CD", adoptable),
		"an application's":        one(".argocd-source-web.yaml", "", "Argo CD", adoptable),
		"a list of files":         one("Kustomization", "resources: [web.yaml]", "Kustomize", adoptable),
		"an overlay":              one("kustomization.yaml", "resources: [../base]", "Kustomize", usersOwn),
		"a chart":                 one("Chart.yaml", "name: a", "Helm", usersOwn),
		"almost a chart":          one("OldChart.yaml", web, "Helm", adoptable),
		"Jsonnet":                 one("a.jsonnet", "{}", "Jsonnet", adoptable),
		"a broken manifest":       one("more.yaml", web+"a: [", "cannot be read", adoptable),
		"a document of settings":  one("web.yaml", web+"---\na: hunter2\n", "not a Kubernetes object", adoptable),
		"the skip marker":         one("web.yaml", "# "+SkipMarker+"\n"+web, SkipMarker, adoptable),
		"a key twice":             one("web.yaml", twice, "web.yaml:7: a key is set twice", adoptable),
		"an unquoted yes":         one("web.yaml", web+"immutable: yes\n", "differently", adoptable),
		"a lock edited to fit it": {files{"web.yaml": twice, lock.FileName: "#\n" + lockOf(t, "prod", twice)}, difference{"web.yaml", "twice", adoptable}},
	}
	repo := gitserver.Init(t)
	for name, c := range changes {
		promoted(t, filepath.Join(repo, name), c.files)
	}
	changes["a submodule"] = change{want: difference{"vendor", "submodule", usersOwn}}
	promoted(t, filepath.Join(repo, "a submodule"), nil)
	inner := gitserver.Init(t)
	gitserver.Commit(t, inner, "Inner", files{"web.yaml": web, lock.FileName: theirs})
	check.NoError(t, os.Rename(inner, filepath.Join(repo, "a submodule", "vendor")))

	revision := commitAll(t, repo)
	for name, c := range changes {
		t.Run(name, func(t *testing.T) {
			committed, err := FromRevision(t.Context(), revision, name, "out")
			check.NoError(t, err)
			wantDifference(t, committed, c.want)
			onDisk, err := FromDisk(filepath.Join(repo, name), "out")
			check.NoError(t, err)
			wantDifference(t, onDisk, c.want)
		})
	}
}

func TestAnIgnoreFileAboveMattersOnlyIfItHidesAManifest(t *testing.T) {
	const far, near = "../../.sourceignore", "../.sourceignore"
	changes := map[string]struct{ far, near, hider string }{
		"other files":       {far: "*.md\n# *.yaml\n\n/web.yaml\nweb.yaml/\n{web,api}.yaml\n/prod"},
		"an extension":      {far: "*.yaml\r\n", hider: far},
		"a folder":          {far: "prod/", hider: far},
		"a path":            {far: "/rendered/*/web.yaml", hider: far},
		"any depth":         {far: "**/prod/**", hider: far},
		"all but others":    {far: "/*\n!/clusters", hider: far},
		"all but this":      {far: "/*\n!/rendered/"},
		"brought back":      {far: "*.yaml", near: "!prod"},
		"hidden once again": {far: "!*.yaml", near: "/prod", hider: near},
	}
	repo := gitserver.Init(t)
	for name, c := range changes {
		promoted(t, filepath.Join(repo, name, "rendered", "prod"), files{far: c.far, near: c.near})
	}
	revision := commitAll(t, repo)
	for name, c := range changes {
		t.Run(name, func(t *testing.T) {
			folder, err := FromRevision(t.Context(), revision, name+"/rendered/prod", "out")
			check.NoError(t, err)
			wantDifference(t, folder, difference{name: c.hider, problem: "out/web.yaml"})
		})
	}
}

func TestAMisplacedManifestKeepsItsObjectsButDoesNotCount(t *testing.T) {
	dir := t.TempDir()
	promoted(t, dir, files{"old/web.yaml": web, "web.json": webJSON, "web.yml": web + "kind: ConfigMap\n"})
	folder, err := FromDisk(dir, "out")
	check.NoError(t, err)
	all, err := folder.Manifests(nil)
	check.NoError(t, err)
	counts := map[string]bool{}
	for _, file := range all {
		counts[file.Name] = file.Counts()
	}
	want := map[string]bool{"old/web.yaml": false, "web.json": false, "web.yaml": true, "web.yml": true}
	if !maps.Equal(counts, want) || len(Objects(all)) != len(want) {
		t.Errorf("got %v with %d objects", counts, len(Objects(all)))
	}
}

func TestAFileThatEqualsTheRenderIsNotRead(t *testing.T) {
	unreadable := entry{blob: git.BlobID([]byte(web)), read: func() ([]byte, error) { return nil, os.ErrPermission }}
	folder, err := newFolder("out", map[string]entry{"web.yaml": unreadable, "README.md": unreadable})
	check.NoError(t, err)
	all, err := folder.Manifests([]File{{Name: "web.yaml", Data: []byte(web)}})
	if err != nil || len(all) != 1 || all[0].Problem != "" {
		t.Errorf("got %v: %v", all, err)
	}
}

func TestTheSettingsOfAnotherToolAreOnlyWarnedOf(t *testing.T) {
	for name, c := range map[string]struct{ file, text, warning string }{
		"other YAML":           {"owners.yaml", "team: hunter2", "Flux would fail"},
		"other YAML, deep":     {"docs/mkdocs.yml", "- hunter2", "Flux would fail"},
		"other YAML, skipped":  {"owners.yaml", "team: web # " + SkipMarker, "Flux would fail"},
		"no text":              {"._web.yaml", "\x00\x05\x16\x07\xff", "Flux would fail"},
		"other JSON":           {"renovate.json", "{}", "Argo CD would fail"},
		"settings with a kind": {".drone.yml", "kind: pipeline", "Argo CD would fail"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			promoted(t, dir, files{c.file: c.text})
			folder, err := FromDisk(dir, "out")
			check.NoError(t, err)
			unlisted, err := folder.Unlisted()
			check.NoError(t, err)
			warnings := strings.Join(folder.Warnings(), "\n")
			if len(unlisted) > 0 || !strings.Contains(warnings, c.file) || !strings.Contains(warnings, c.warning) || strings.Contains(warnings, "hunter2") {
				t.Errorf("got %d unlisted files, and the warnings %q", len(unlisted), warnings)
			}
		})
	}
}
