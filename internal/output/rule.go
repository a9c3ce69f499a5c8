package output

// This file is the rule that "same" means that the GitOps tool would apply the
// same. Either Argo CD or Flux may read the folder, so a file is one of four things:
//
//   - manifests that both tools read alike, which are compared with the render;
//   - something that both tools are known to ignore;
//   - the settings of some other tool, which neither applies. One of them fails on those, so they get a warning;
//   - a difference, which is everything else.
//
// What the tools do is taken from argoproj/argo-cd (reposerver/repository/repository.go,
// util/app/discovery) and fluxcd/pkg (kustomize/kustomize_generator.go, sourceignore).

import (
	"bytes"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/source"
)

// SkipMarker makes Argo CD ignore a file that has it anywhere, even in a comment.
const SkipMarker = "+argocd:skip-file-rendering"

// fluxIgnoreFile lists what Flux leaves out of its own folder and all below.
const fluxIgnoreFile = ".sourceignore"

// Flux leaves these out at any depth, unless it is told otherwise.
var (
	foldersFluxSkips = []string{".github", ".circleci"}
	filesFluxSkips   = []string{
		".travis.yml", ".gitlab-ci.yml", "appveyor.yml", ".drone.yml", "cloudbuild.yaml",
		"codeship-services.yml", "codeship-steps.yml", ".goreleaser.yml", ".sops.yaml", ".flux.yaml",
	}
)

// judge gives nil for a file that both tools ignore. rendered is the render's file
// of that name, if it has one.
func (f *Folder) judge(name string, rendered File) (*File, error) {
	switch f.entries[name].kind {
	case link:
		return &File{Name: name, Problem: "is a link, which could lead to anything", Adoptable: true}, nil
	case submodule:
		return &File{Name: name, Problem: "is a submodule, which could hold anything"}, nil
	case special:
		return &File{Name: name, Problem: "is not a regular file"}, nil
	case brokenLock:
		return &File{Name: name, Problem: "is a lock that does not open, which leaves its folder with no owner"}, nil
	case regular:
	}
	if !IsApplied(name) {
		return nil, nil
	}
	if problem := howItSteers(name); problem != "" {
		return &File{Name: name, Problem: problem, Adoptable: !f.belongsToSource(name)}, nil
	}
	if rendered.Name != "" {
		same, err := f.Holds(name, rendered.Data)
		if same || err != nil {
			return &File{Name: name, Objects: rendered.Objects, Adoptable: true}, err
		}
	}
	data, err := f.entries[name].read()
	if err != nil {
		return nil, err
	}
	if !bothRead(name) {
		return judgeMisplaced(name, data), nil
	}
	return f.judgeContent(name, data)
}

// IsApplied reports whether Argo CD or Flux may read a regular file of this name.
func IsApplied(name string) bool {
	return isYAML(name) || path.Ext(name) == ".json" || howItSteers(name) != ""
}

// Counts reports whether the file's objects may stand for rendered ones: it lies
// where both tools read it. If not, it has a Problem, and its Objects only tell what
// one of the tools may have applied.
func (f *File) Counts() bool { return bothRead(f.Name) }

// bothRead is false in a subfolder, which Argo CD enters only if it is told to.
func bothRead(name string) bool { return isAtTop(name) && fluxReads(name) }

func isAtTop(name string) bool { return !strings.Contains(name, "/") }

func isYAML(name string) bool { return path.Ext(name) == ".yaml" || path.Ext(name) == ".yml" }

func fluxReads(name string) bool {
	return isYAML(name) && !slices.Contains(filesFluxSkips, path.Base(name)) && !isInCIFolder(name)
}

func isInCIFolder(name string) bool {
	folders := strings.Split(path.Dir(name), "/")
	return slices.ContainsFunc(folders, func(folder string) bool { return slices.Contains(foldersFluxSkips, folder) })
}

// isKustomization reports whether a file would make its folder a Kustomize source.
func isKustomization(name string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), path.Base(name))
}

// isChart reports whether a file would make its folder a Helm chart.
func isChart(name string) bool { return path.Base(name) == "Chart.yaml" }

// howItSteers gives "" unless the name alone changes what a tool applies.
func howItSteers(name string) string {
	base := path.Base(name)
	switch {
	case isKustomization(name):
		return "makes the GitOps tool build the folder with Kustomize"
	case strings.HasSuffix(base, "Chart.yaml"): // Argo CD looks no closer.
		return "makes Argo CD render its folder with Helm"
	case path.Ext(base) == ".jsonnet":
		return "is Jsonnet, which Argo CD would run"
	case base == fluxIgnoreFile:
		return "tells Flux to leave files out"
	case base == ".argocd-source.yaml", strings.HasPrefix(base, ".argocd-source-") && path.Ext(base) == ".yaml":
		return "overrides how Argo CD reads the folder"
	}
	return ""
}

func (f *Folder) belongsToSource(name string) bool {
	if isKustomization(name) {
		return !isAtTop(name) || f.isSource(name)
	}
	return isChart(name)
}

// isSource tells a kustomization that builds something from one that only lists
// the files beside it.
func (f *Folder) isSource(name string) bool {
	text, err := f.text(name)
	return err != nil || bytes.Contains(text, []byte("../")) || bytes.Contains(text, []byte("helmCharts")) || bytes.Contains(text, []byte("://"))
}

// judgeContent is for a file that both tools read.
func (f *Folder) judgeContent(name string, data []byte) (*File, error) {
	intact, err := f.IsAsLocked(name)
	if err != nil {
		return nil, err
	}
	isAsWritten := intact && !f.Lock.Edited
	parse := object.ParseStrictly
	if isAsWritten {
		parse = object.Parse
	}
	objects, err := parse(name, data)
	isOurs := len(objects) > 0 || f.Lists(name)
	if !isOurs && fluxIgnores(name, data) && argoIgnores(name, data) {
		return nil, nil
	}
	file := &File{Name: name, Objects: objects, Adoptable: isOurs || looksLikeManifest(data)}
	switch {
	case !file.Adoptable:
		file.Warning = noManifest(name, data)
	case errors.Is(err, object.ErrNotManifest):
		file.Problem = "has a document that is not a Kubernetes object"
	case err != nil:
		file.Problem = "cannot be read (" + source.Problem(err) + ")"
	case !isAsWritten && has(data, SkipMarker):
		file.Problem = "has " + SkipMarker + ", so Argo CD ignores it"
	}
	return file, nil
}

// judgeMisplaced is for a file that at most one of the tools reads.
func judgeMisplaced(name string, data []byte) *File {
	if fluxIgnores(name, data) && argoIgnores(name, data) {
		return nil
	}
	objects, _ := object.Parse(name, data)
	isManifest := len(objects) > 0 || looksLikeManifest(data)
	file := &File{Name: name, Objects: objects, Adoptable: isManifest && !isInCIFolder(name)}
	switch {
	case !isManifest:
		file.Warning = noManifest(name, data)
	case !isAtTop(name):
		file.Problem = "is in a subfolder, where Argo CD and Flux do not apply the same files"
	default:
		file.Problem = "has a name that Argo CD reads and Flux ignores"
	}
	return file
}

func noManifest(name string, data []byte) string {
	if fluxIgnores(name, data) {
		return "is not a manifest, and Argo CD would fail on it"
	}
	return "is not a manifest, and Flux would fail on it"
}

func fluxIgnores(name string, data []byte) bool {
	return !fluxReads(name) || object.IsEmptyToKustomize(data)
}

func argoIgnores(name string, data []byte) bool {
	if has(data, SkipMarker) {
		return true
	}
	objects, err := object.AsKubectl(data)
	switch {
	case !isAtTop(name):
		// Only an application that recurses comes here, so only what it could apply matters.
		return !slices.ContainsFunc(objects, func(o *object.Object) bool { return o.Fields()["metadata"] != nil })
	case len(objects) > 0, path.Ext(name) == ".json":
		return false
	}
	return err == nil || !looksLikeManifest(data)
}

// looksLikeManifest is how Argo CD tells a broken manifest from another tool's settings.
func looksLikeManifest(data []byte) bool {
	return has(data, "apiVersion:") && has(data, "kind:") && has(data, "metadata:")
}

// has searches UTF-16 too.
func has(data []byte, word string) bool {
	if text, err := source.Text("", data); err == nil {
		data = text
	}
	return bytes.Contains(data, []byte(word))
}

// leaveOutOtherStages drops each subfolder that has another stage's lock. One with a
// copy of this folder's lock is a backup, which a GitOps tool would apply too.
func (f *Folder) leaveOutOtherStages() error {
	for _, name := range f.Names() {
		dir, base := path.Split(name)
		stored, present := f.entries[name]
		if !present || dir == "" || base != lock.FileName || stored.kind != regular {
			continue
		}
		data, err := stored.read()
		if err != nil {
			return err
		}
		inner, err := lock.Parse(name, data)
		switch {
		case err != nil:
			stored.kind = brokenLock
			f.entries[name] = stored
		case f.Lock == nil || inner.Stage != f.Lock.Stage:
			maps.DeleteFunc(f.entries, func(other string, _ entry) bool { return strings.HasPrefix(other, dir) })
		}
	}
	return nil
}

// judgeAbove gives those of the ignore files above the folder that hide one of these
// manifests from Flux. The others are not about this stage.
func (f *Folder) judgeAbove(names []string) []*File {
	var hiding []*File
	for _, name := range names {
		if !bothRead(name) {
			continue
		}
		hider := hiddenBy(f.ignoreFiles, name)
		isKnown := slices.ContainsFunc(hiding, func(file *File) bool { return file.Name == hider })
		if hider != "" && !isKnown {
			hiding = append(hiding, &File{Name: hider, Problem: "tells Flux to leave out " + f.Name(name)})
		}
	}
	return hiding
}
