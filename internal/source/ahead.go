package source

import (
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// This file guesses what else to fetch with a file, to save requests. A wrong guess costs only time.

const (
	settingsName = "rendergate.yaml"
	// A missing file brings at most this many others from its folder.
	mostNeighbours = 64
	// One stage seldom needs more than narrowFetches. Each later one also brings the nearest files that
	// a stage could read, twice as many as the last did. After wideFetches, any file counts.
	narrowFetches = 8
	wideFetches   = 20
)

// obtain fetches those of the files that the commit lacks, in one request.
func (m *mount) obtain(ctx context.Context, names []string) error {
	isAtHand := func(name string) bool { return !m.commit.Lacks(ctx, name) }
	if names = slices.DeleteFunc(names, isAtHand); len(names) == 0 {
		return nil
	}
	select {
	case m.turn <- struct{}{}:
		defer func() { <-m.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	// The fetch that this one waited for may have brought them.
	if names = slices.DeleteFunc(names, isAtHand); len(names) == 0 {
		return nil
	}
	m.fetches++
	return m.commit.Fetch(ctx, append(names, m.likelyAfter(ctx, names[0])...))
}

func (m *mount) likelyAfter(ctx context.Context, name string) []string {
	g := &guess{commit: m.commit, takesAny: m.fetches > wideFetches}
	g.addSettingsAbove(ctx, name)
	// Settings may lie among anything, as at the top of a repository.
	if path.Base(name) != settingsName {
		g.room = mostNeighbours
		g.addNeighbours(ctx, folderOf(name))
	}
	if m.fetches > narrowFetches {
		g.room = mostNeighbours << min(m.fetches-narrowFetches-1, wideFetches)
		g.addNearest(ctx, name)
	}
	return g.names
}

// guess passes over a folder that cannot be listed. If that is needed, reading it says why.
type guess struct {
	commit   Commit
	takesAny bool
	room     int
	names    []string
}

func (g *guess) add(ctx context.Context, name string) {
	if g.commit.Lacks(ctx, name) {
		g.names, g.room = append(g.names, name), g.room-1
	}
}

func (g *guess) addSettingsAbove(ctx context.Context, name string) {
	for name != "" {
		name = folderOf(name)
		entries, _ := g.commit.List(ctx, name)
		if slices.Contains(entries, Entry{Name: settingsName}) {
			g.add(ctx, path.Join(name, settingsName))
		}
	}
}

func (g *guess) addNeighbours(ctx context.Context, folder string) {
	entries, _ := g.commit.List(ctx, folder)
	for _, entry := range entries {
		if g.room > 0 && isConfiguration(entry) {
			g.add(ctx, path.Join(folder, entry.Name))
		}
	}
}

// addNearest goes outwards from a file, one folder at a time.
func (g *guess) addNearest(ctx context.Context, name string) {
	for ; name != "" && g.room > 0; name = folderOf(name) {
		g.addBelow(ctx, folderOf(name), name, g.takesAny)
	}
}

// addBelow takes every file below a chart or a kustomization, and elsewhere only configuration.
func (g *guess) addBelow(ctx context.Context, folder, except string, takesAny bool) {
	entries, _ := g.commit.List(ctx, folder)
	takesAny = takesAny || slices.ContainsFunc(entries, func(entry Entry) bool {
		return entry.Name == "Chart.yaml" || strings.HasPrefix(strings.ToLower(entry.Name), "kustomization")
	})
	for _, entry := range entries {
		switch name := path.Join(folder, entry.Name); {
		case g.room <= 0:
			return
		case name == except, entry.IsSubmodule:
		case entry.Type.IsDir():
			g.addBelow(ctx, name, "", takesAny)
		case takesAny, isConfiguration(entry):
			g.add(ctx, name)
		}
	}
}

func isConfiguration(entry Entry) bool {
	extensions := []string{".yaml", ".yml", ".json", ".env", ".properties", ".helmignore"}
	return entry.Type == fs.ModeSymlink || (entry.Type.IsRegular() && slices.Contains(extensions, path.Ext(entry.Name)))
}
