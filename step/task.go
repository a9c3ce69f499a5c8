package step

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/discover"
	"github.com/rendergate/rendergate/internal/source"
)

// task is one stage of a run, or one folder of a drift check.
type task struct {
	run *run
	// argument is the stage as the user wrote it.
	argument string
	root     source.Root
	names    discover.Names

	out     string
	branch  string
	cluster clusterChoice
	result  StageResult
}

func (t *task) dir() string { return filepath.Join(t.root.Dir(), filepath.FromSlash(t.names.Path)) }

func (t *task) fail(err error) {
	t.result.Verdict, t.result.Error, t.result.Changed = Failed, err.Error(), false
	t.result.Changes, t.result.Replaced = nil, nil
}

func (t *task) warn(warnings ...string) {
	for _, warning := range warnings {
		if !slices.Contains(t.result.Warnings, warning) {
			t.result.Warnings = append(slices.Clip(t.result.Warnings), warning)
		}
	}
}

// tasks gives this shard's tasks in a stable order. Destinations are checked
// across all shards.
func (r *run) tasks() ([]*task, *Shard, error) {
	var all []*task
	for _, argument := range r.Stages {
		t, err := r.locate(argument)
		if err != nil {
			return nil, nil, err
		}
		all = append(all, t)
	}
	slices.SortStableFunc(all, func(a, b *task) int {
		return cmp.Or(strings.Compare(a.names.Path, b.names.Path), strings.Compare(a.root.Dir(), b.root.Dir()))
	})
	all = slices.CompactFunc(all, func(a, b *task) bool { return a.dir() == b.dir() })
	if len(r.Stages) == 0 {
		for _, out := range slices.Compact(slices.Sorted(slices.Values(r.Out))) {
			all = append(all, &task{run: r, out: out, result: StageResult{Stage: out}})
		}
		if len(all) == 0 {
			all = []*task{{run: r, result: StageResult{Stage: "."}}}
		}
	}
	var names []string
	taken := map[[2]string]*task{}
	for _, t := range all {
		if err := t.expand(); err != nil {
			return nil, nil, err
		}
		place := [2]string{t.branch, t.out}
		if !t.onBranch() {
			place[1] = realPath(t.out)
		}
		if other := taken[place]; other != nil && r.hasDestination() {
			return nil, nil, fmt.Errorf("%s and %s have one destination, %s; put {path} in --out or --branch", other.result.Stage, t.result.Stage, t.shownOut())
		}
		taken[place], names = t, append(names, t.result.Stage)
	}
	if r.shard.Count == 0 {
		return all, nil, nil
	}
	shard := &Shard{Index: r.shard.Index, Count: r.shard.Count, Of: source.Digest([]byte(strings.Join(names, "\n")))}
	return slices.DeleteFunc(all, func(t *task) bool { return !r.shard.Takes(t.result.Stage) }), shard, nil
}

// locate does not need the stage to exist: it may be in another revision only.
func (r *run) locate(argument string) (*task, error) {
	dir := realPath(argument)
	root, err := source.OpenRoot(cmp.Or(r.Root, enclosingCheckout(dir), "."))
	if err != nil {
		return nil, err
	}
	if root = root.WithLineEnds(gitLineEnds{r}); !root.Contains(dir) {
		return nil, &source.OutsideError{Path: argument, Root: root.Dir()}
	}
	t := &task{run: r, argument: argument, root: root, names: discover.NamesOf(root.Rel(dir))}
	t.result.Stage = t.names.Path
	if len(r.Out) > 0 {
		t.out = r.Out[0]
	}
	return t, nil
}

func (t *task) expand() error {
	r := t.run
	var err error
	if t.out, err = t.names.Expand("--out", t.out); err != nil {
		return err
	}
	if t.branch, err = t.names.Expand("--branch", r.Branch); err != nil {
		return err
	}
	if t.onBranch() {
		if t.out = path.Clean(filepath.ToSlash(t.out)); !filepath.IsLocal(t.out) {
			return fmt.Errorf("--out %s leaves the branch's tree; with --branch or --repo it is a path from the top of that tree", t.out)
		}
	}
	t.result.Out, t.result.Branch = t.out, t.branch
	if t.names.Path == "" {
		return nil // Drift learns the stage from the lock.
	}
	return t.chooseCluster()
}

// onBranch is true if the destination is a branch's tree, not a folder on disk.
func (t *task) onBranch() bool { return t.run.Branch != "" || t.run.Repo != "" }

func (t *task) shownOut() string {
	switch {
	case t.branch == "":
		return t.out
	case t.out == ".":
		return "branch " + t.branch
	default:
		return t.out + " on branch " + t.branch
	}
}

// realPath is absolute, with the links resolved as far as the path exists.
func realPath(name string) string {
	absolute, err := filepath.Abs(name)
	if err != nil {
		return name
	}
	if resolved, err := filepath.EvalSymlinks(absolute); err == nil {
		return resolved
	}
	if parent := filepath.Dir(absolute); parent != absolute {
		return filepath.Join(realPath(parent), filepath.Base(absolute))
	}
	return absolute
}

// enclosingCheckout gives "" outside any.
func enclosingCheckout(dir string) string {
	for ; ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
}
