package kustomize

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"github.com/rendergate/rendergate/internal/chartstore"
	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/remotebase"
	"github.com/rendergate/rendergate/internal/source"
	"github.com/rendergate/rendergate/internal/split"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/tool"
)

var seeds = flag.Uint64("seeds", 8, "how many ordinary stages to build, and half as many as odd ones")

// offline answers a chart that looks nothing up and draws nothing.
type offline struct{ setsOnly }

func (offline) IsOffline() bool { return true }

func (offline) Capabilities(ctx context.Context, _ string) (cluster.Capabilities, error) {
	return cluster.Offline().Capabilities(ctx)
}

func (offline) Scope(ctx context.Context, apiVersion, kind string) (cluster.Scope, error) {
	return cluster.Offline().Scope(ctx, apiVersion, kind)
}

func layOut(t *testing.T, files map[string]string) source.Root {
	t.Helper()
	root := check.Value(source.OpenRoot(t.TempDir()))(t)
	for name, text := range files {
		path := filepath.Join(root.Dir(), name)
		check.NoError(t, os.MkdirAll(filepath.Dir(path), 0o750))
		check.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	}
	return root
}

// outcome is a build's whole result as text, or its error.
type outcome struct {
	text     string
	err      error
	whyWhole error
}

func buildTaking(t *testing.T, root source.Root, taken shortcuts) outcome {
	t.Helper()
	loader := NewLoader(chartstore.New(chartstore.Options{}), remotebase.New(remotebase.Options{}))
	loader.shortcuts = taken
	stage := check.Value(loader.Load(t.Context(), inputs.Request{Root: root, Dir: filepath.Join(root.Dir(), "stage")}))(t)
	output, err := stage.Build(t.Context(), offline{})
	if err != nil {
		return outcome{err: err, whyWhole: stage.whyWhole}
	}
	return outcome{text: fmt.Sprintln(string(object.Join(output.Objects)), output.Origins, output.Kinds, output.Warnings), whyWhole: stage.whyWhole}
}

// compareWithPlainBuild gives the build with every shortcut, in parts so small that each rule of the split matters.
func compareWithPlainBuild(t *testing.T, seed uint64, files map[string]string) outcome {
	t.Helper()
	root, all := layOut(t, files), allShortcuts()
	all.parts = &split.Sizes{Part: 1 + int(seed%4), EvenIfSlower: true}
	got, wanted := buildTaking(t, root, all), buildTaking(t, root, shortcuts{})
	// Of several wrong references, Kustomize reports any one, so only a build that fell back can have its error.
	if got.text != wanted.text || (got.err == nil) != (wanted.err == nil) || got.err != nil && got.whyWhole == nil {
		t.Fatalf("seed %d: got %v, want %v\n%s\n%s", seed, got.err, wanted.err, udiff.Unified("plain", "shortcuts", wanted.text, got.text), asText(files))
	}
	return got
}

func asText(files map[string]string) string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(&text, "-- %s --\n%s", name, files[name])
	}
	return text.String()
}

func TestOrdinaryStagesAreSplitAndKeepTheirBytes(t *testing.T) {
	tool.SkipIfShort(t, "is slow")
	t.Parallel()
	var built uint64
	for seed := range *seeds {
		files := newRandomStage(seed, false)
		got := compareWithPlainBuild(t, seed, files)
		if got.err != nil {
			continue
		}
		if built++; got.whyWhole != nil {
			t.Errorf("seed %d was built whole: %v\n%s", seed, got.whyWhole, asText(files))
		}
	}
	t.Logf("%d of %d stages were built", built, *seeds)
	if built < *seeds*3/4 {
		t.Error("that is too few")
	}
}

func TestOddStagesKeepTheirBytesOrFail(t *testing.T) {
	tool.SkipIfShort(t, "is slow")
	t.Parallel()
	var inParts, failed uint64
	for seed := range 2 * *seeds {
		got := compareWithPlainBuild(t, seed, newRandomStage(seed, true))
		t.Logf("seed %d: error %v; built whole because %.80v", seed, got.err, got.whyWhole)
		switch {
		case got.err != nil:
			failed++
		case got.whyWhole == nil:
			inParts++
		}
	}
	t.Logf("of %d stages, %d were built in parts and %d failed", 2**seeds, inParts, failed)
	if min(inParts, failed) < *seeds/4 {
		t.Error("one of those is too few")
	}
}

func TestOnlyALargeStageIsSplit(t *testing.T) {
	t.Parallel()
	configMaps := func(count int) string {
		var text string
		for i := range count {
			text += "---\n" + made{apiVersion: "v1", kind: configMapKind, name: fmt.Sprint("map-", i)}.head()
		}
		return text
	}
	build := func(taken shortcuts, resources string) outcome {
		files := map[string]string{"stage/kustomization.yaml": "resources: [all.yaml]\n", "stage/all.yaml": resources}
		return buildTaking(t, layOut(t, files), taken)
	}
	check.Equal(t, "why 300 objects are built whole", build(allShortcuts(), configMaps(300)).whyWhole, errNotLarge)
	large := build(allShortcuts(), configMaps(301))
	check.NoError(t, large.err)
	check.NoError(t, large.whyWhole)

	repeated := configMaps(301) + configMaps(1)
	got, wanted := build(allShortcuts(), repeated), build(shortcuts{}, repeated)
	check.Error(t, got.err, "all.yaml adds ConfigMap map-0")
	check.Equal(t, "the error", got.err.Error(), wanted.err.Error())
}
