package step

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/rendergate/rendergate/internal/discover"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/output"
)

// Stages lists the stages below a folder, which is Config.Stages[0] or the current one.
func Stages(ctx context.Context, config Config) ([]FoundStage, error) {
	r, err := newRun(commandStages, config)
	if err != nil {
		return nil, err
	}
	defer r.close()
	dir := "."
	if len(r.Stages) > 0 {
		dir = r.Stages[0]
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder; name the folder to search", dir)
	}
	search, err := r.locate(dir)
	if err != nil {
		return nil, err
	}
	dirs, err := discover.Stages(search.root, search.dir())
	if err != nil {
		return nil, err
	}
	changed, err := search.changedFiles(ctx)
	if err != nil {
		return nil, err
	}
	found := []FoundStage{}
	for _, stageDir := range dirs {
		names := discover.NamesOf(search.root.Rel(stageDir))
		if !r.shard.Takes(names.Path) || (r.ChangedSince != "" && !search.readsAny(ctx, stageDir, changed)) {
			continue
		}
		fromHere, err := filepath.Rel(realPath("."), stageDir)
		if err != nil {
			fromHere = stageDir
		}
		found = append(found, FoundStage{Path: filepath.ToSlash(fromHere), App: names.App, Stage: names.Stage})
	}
	return found, nil
}

// changedFiles gives paths from the root.
func (t *task) changedFiles(ctx context.Context) ([]string, error) {
	if t.run.ChangedSince == "" {
		return nil, nil
	}
	checkout, err := t.sourceCheckout()
	if err != nil {
		return nil, fmt.Errorf("--changed-since needs a git checkout: %w", err)
	}
	within, err := checkout.Rel(t.root.Dir())
	if err != nil {
		return nil, err
	}
	all, err := checkout.ChangedSince(ctx, t.run.ChangedSince)
	var changed []string
	for _, file := range all {
		if output.IsIn(within, file) {
			changed = append(changed, path.Clean(output.Within(within, file)))
		}
	}
	return changed, err
}

// readsAny keeps a stage that cannot be read, so that checking it shows why.
func (t *task) readsAny(ctx context.Context, stageDir string, changed []string) bool {
	if len(changed) == 0 {
		return false
	}
	loaded, err := t.run.loader.Load(ctx, inputs.Request{Root: t.root, Dir: stageDir, Depth: inputs.LocalFiles})
	if err != nil {
		return true
	}
	read := loaded.Source()
	return slices.ContainsFunc(changed, func(name string) bool { return discover.Reads(t.root, t.root.Rel(stageDir), read, name) })
}
