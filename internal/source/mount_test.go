package source

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"testing"
)

// oneFile is a commit that has only Base/Values.yaml, which must be fetched.
type oneFile struct{ isFetched bool }

func (*oneFile) List(_ context.Context, folder string) ([]Entry, error) {
	return map[string][]Entry{"": {{Name: "Base", Type: fs.ModeDir}}, "Base": {{Name: "Values.yaml"}}}[folder], nil
}
func (*oneFile) Read(_ context.Context, name string) ([]byte, error) { return []byte(name), nil }
func (c *oneFile) Lacks(context.Context, string) bool                { return !c.isFetched }
func (c *oneFile) Fetch(ctx context.Context, _ []string) error {
	c.isFetched = ctx.Err() == nil
	return ctx.Err()
}

func mountOneFile(t *testing.T) Root {
	t.Helper()
	root, err := Mount(t.Context(), t.TempDir(), &oneFile{})
	if err != nil {
		t.Fatal(err)
	}
	return root
}

func TestACommitIgnoresCaseWhereTheDiskDoes(t *testing.T) {
	root := mountOneFile(t)
	path := filepath.Join(root.Dir(), "base", "values.yaml")
	root.mount.ignoresCase = false
	if _, err := root.ReadFile(path, MaxConfig); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("where case counts: %v", err)
	}
	root.mount.ignoresCase = true
	if data, err := root.ReadFile(path, MaxConfig); string(data) != "Base/Values.yaml" {
		t.Errorf("where it does not: %q, %v", data, err)
	}
}

func TestOneStagesDeadlineFailsNoOther(t *testing.T) {
	root := mountOneFile(t)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	late, other := root.During(ended), root.During(t.Context())
	path := filepath.Join(root.Dir(), "Base", "Values.yaml")
	if _, err := late.ReadFile(path, MaxConfig); err == nil || !errors.Is(late.Failure(), context.Canceled) || root.Failure() == nil {
		t.Errorf("the late stage got %v, with the failure %v", err, late.Failure())
	}
	if _, err := other.ReadFile(path, MaxConfig); err != nil || other.Failure() != nil {
		t.Errorf("the other got %v, with the failure %v", err, other.Failure())
	}
	if late.Shared() != other.Shared() {
		t.Error("the two would share no chart")
	}
}
