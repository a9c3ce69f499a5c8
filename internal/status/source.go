package status

import (
	"cmp"
	"context"
	"path"
	"path/filepath"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/output"
	"github.com/rendergate/rendergate/internal/source"
	"github.com/rendergate/rendergate/internal/stage"
)

// SourceState is how the work tree stands to what a stage was promoted from.
type SourceState string

// The states.
const (
	Current SourceState = "current"
	Moved   SourceState = "moved"
	Gone    SourceState = "gone"
	// Unknown is for a run with no source at hand, or with another repository's.
	Unknown SourceState = "unknown"
)

// sourceState compares digests, so it needs no earlier commit, and a commit that
// touches none of the stage's files moves nothing.
func (r *Reader) sourceState(ctx context.Context, target fleet.Target, locked *lock.Lock) SourceState {
	root, found := r.rootOf(target, locked)
	if !found {
		return Unknown
	}
	dir := filepath.Join(root.Dir(), filepath.FromSlash(locked.Stage))
	if !hasKustomization(root, dir) {
		if r.isGone(ctx, target, locked) {
			return Gone
		}
		return Unknown
	}
	request := inputs.Request{Root: root, Dir: dir, Namespace: locked.Namespace, Depth: inputs.LocalFiles, WithChartFiles: true}
	request.Carried.ChartVersions = locked.Carried.ChartVersions // A version can name a chart's folder.
	loaded, err := r.Pass.Loader.Load(ctx, request)
	if err != nil || !isAsLocked(root, loaded.Source(), locked) {
		return Moved
	}
	return Current
}

// rootOf gives the root of the source that a lock was made from, if that could be the one at hand.
func (r *Reader) rootOf(target fleet.Target, locked *lock.Lock) (source.Root, bool) {
	w := r.Pass.Workspace
	switch {
	case !filepath.IsLocal(locked.Stage), w.Options.Served && w.Options.Service.SourceCommit == "":
		return source.Root{}, false
	case target.Names.Path != "":
		return target.Root, true
	}
	options := r.Fleet
	if top := source.EnclosingCheckout(source.Absolute(cmp.Or(options.Root, "."))); options.Root == "" && top != "" {
		options.Root = filepath.Join(top, filepath.FromSlash(path.Clean("/"+locked.Source.Root)))
	}
	located, err := fleet.Locate(options, cmp.Or(options.Root, "."))
	return located.Root, err == nil
}

func hasKustomization(root source.Root, dir string) bool {
	return slices.ContainsFunc(konfig.RecognizedKustomizationFileNames(), func(name string) bool { return root.Exists(filepath.Join(dir, name)) })
}

// isGone tells a stage that this source once had from one of another repository or branch,
// for whose folder no remove command may be printed.
func (r *Reader) isGone(ctx context.Context, target fleet.Target, locked *lock.Lock) bool {
	w := r.Pass.Workspace
	root, found := r.rootOf(target, locked)
	if !found || hasKustomization(root, filepath.Join(root.Dir(), filepath.FromSlash(locked.Stage))) || root.Failure() != nil {
		return false
	}
	target.Root = root
	here, err := stage.OriginOf(w, target)
	switch {
	case err != nil || here.Root != locked.Source.Root:
		return false
	case w.Options.Served:
		return here.Repo == locked.Source.Repo
	}
	checkout, err := w.SourceCheckout(target)
	if err != nil {
		return false
	}
	return slices.ContainsFunc(konfig.RecognizedKustomizationFileNames(), func(name string) bool {
		name = path.Join(locked.Stage, name)
		return locked.Source.Files[name] != "" && w.OnceHad(ctx, checkout, path.Join(here.Root, name))
	})
}

// isAsLocked allows for files that only a remote base or a pulled chart leads to, and for those that git ignores.
func isAsLocked(root source.Root, read inputs.Source, locked *lock.Lock) bool {
	for name, digest := range read.Files {
		if was := locked.Source.Files[name]; was != digest && was != inputs.Withheld && !isInUnusedChart(name, read, locked) {
			return false
		}
	}
	for name, was := range locked.Source.Files {
		if read.Files[name] != "" || was == inputs.Withheld {
			continue
		}
		data, err := root.ReadFile(filepath.Join(root.Dir(), filepath.FromSlash(name)), source.MaxOutput)
		text, _ := source.Text(name, data)
		if err != nil || (source.Digest(data) != was && source.Digest(text) != was) {
			return false
		}
	}
	return true
}

// isInUnusedChart is true in the folder of a file:// dependency, if the chart has its own copy of that.
func isInUnusedChart(name string, read inputs.Source, locked *lock.Lock) bool {
	return slices.ContainsFunc(read.ChartFolders, func(dir string) bool {
		isTop := slices.ContainsFunc(read.Charts, func(chart inputs.Chart) bool { return chart.Dir == dir })
		return !isTop && output.IsIn(dir, name) && locked.Source.Files[path.Join(dir, "Chart.yaml")] == ""
	})
}
