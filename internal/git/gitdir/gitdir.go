// Package gitdir reads and changes a repository's own folder: its refs, its packs
// and its list of shallow commits. It takes git's locks, and a kill leaves each
// file as it was or wholly new.
package gitdir

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/git/config"
	"github.com/rendergate/rendergate/internal/git/disk"
	"github.com/rendergate/rendergate/internal/git/objects"
)

// Where branches and tags are among the refs.
const (
	BranchPrefix = "refs/heads/"
	TagPrefix    = "refs/tags/"
)

// ErrNone is what Open gives for a folder that is no repository.
var ErrNone = errors.New("not a git repository")

// ErrMoved means that a branch was not where its mover last saw it.
var ErrMoved = fault.Errorf(fault.Temporary, "the branch has moved")

// Dir is a repository as one work tree sees it.
type Dir struct {
	// Own has HEAD and the index; Common has the rest. They differ in a linked worktree.
	Own, Common string
	Config      *config.Config
	Objects     *objects.Dir
}

// Open takes a git folder, or a .git file that names one.
func Open(getenv func(string) string, path string) (*Dir, error) {
	if target, ok := strings.CutPrefix(disk.FirstLine(path), "gitdir: "); ok {
		if target = disk.RelativeTo(filepath.Dir(path), target); !disk.Exists(target) {
			return nil, fmt.Errorf("%s points to %s, which does not exist; mount or copy the whole clone, or run `git worktree repair`", path, target)
		}
		path = target
	}
	g := &Dir{Own: disk.Resolved(path)}
	g.Common = disk.RelativeTo(g.Own, disk.FirstLine(filepath.Join(g.Own, "commondir")))
	if !disk.Exists(filepath.Join(g.Own, "HEAD")) || !disk.Exists(filepath.Join(g.Common, "objects")) {
		return nil, ErrNone
	}
	g.Objects = objects.OpenDir(filepath.Join(g.Common, "objects"))
	var err error
	if g.Config, err = config.Load(getenv, &config.Repository{Own: g.Own, Common: g.Common, Branch: g.branch}); err != nil {
		return nil, err
	}
	if err := g.checkFormat(); err != nil {
		return nil, fmt.Errorf("cannot open the repository %s: %w", g.Common, err)
	}
	return g, nil
}

func (g *Dir) checkFormat() error {
	harmless := []string{"noop", "preciousobjects", "partialclone", "worktreeconfig", "relativeworktrees", "objectformat", "refstorage"}
	for _, s := range g.Config.Settings {
		switch {
		case s.Section != "extensions":
		case s.Key == "objectformat" && s.Value != "sha1":
			return objects.ErrSHA256
		case s.Key == "refstorage" && s.Value != "files":
			return errors.New("it keeps its refs in a reftable, which rendergate does not support; run `git refs migrate --ref-format=files`")
		case !slices.Contains(harmless, s.Key) && g.Config.Get("core", "", "repositoryformatversion") != "0":
			return fmt.Errorf("it needs git's extension %q, which rendergate does not support; clone it without", s.Key)
		}
	}
	return nil
}

// IsPartial reports whether this is a blobless or treeless clone.
func (g *Dir) IsPartial() bool {
	return g.Config.IsTrue("remote", "origin", "promisor") || g.Config.Get("extensions", "", "partialclone") != ""
}

// ShallowPath is the file that Shallow reads.
func (g *Dir) ShallowPath() string { return filepath.Join(g.Common, "shallow") }

// Shallow gives the commits at which a shallow clone's history ends.
func (g *Dir) Shallow() []objects.ID {
	var ids []objects.ID
	for _, line := range disk.ReadLines(g.ShallowPath()) {
		if id, ok := objects.ParseID(line); ok {
			ids = append(ids, id)
		}
	}
	return ids
}

// CheckedOut gives the work tree that is on a branch or is rebasing it, or "".
func (g *Dir) CheckedOut(ref string) string {
	uses := func(dir string) bool {
		return disk.FirstLine(filepath.Join(dir, "HEAD")) == "ref: "+ref ||
			disk.FirstLine(filepath.Join(dir, "rebase-merge", "head-name")) == ref ||
			disk.FirstLine(filepath.Join(dir, "rebase-apply", "head-name")) == ref
	}
	if !config.IsBare(g.Common) && uses(g.Common) {
		return strings.TrimSuffix(g.Common, string(filepath.Separator)+".git")
	}
	linked, _ := os.ReadDir(filepath.Join(g.Common, "worktrees"))
	for _, entry := range linked {
		if dir := filepath.Join(g.Common, "worktrees", entry.Name()); uses(dir) {
			return filepath.Dir(disk.RelativeTo(dir, disk.FirstLine(filepath.Join(dir, "gitdir"))))
		}
	}
	return ""
}

// CheckIdle refuses a work tree in which git is waiting for the user.
func (g *Dir) CheckIdle() error {
	for _, state := range [][2]string{
		{"rebase-merge", "rebase"}, {"rebase-apply/applying", "am"}, {"rebase-apply", "rebase"}, {"MERGE_HEAD", "merge"},
		{"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"}, {"sequencer", "cherry-pick"},
	} {
		if disk.Exists(filepath.Join(g.Own, state[0])) {
			return fault.Errorf(fault.Refused, "a git %[1]s is in progress in this checkout; finish it, or run `git %[1]s --abort`", state[1])
		}
	}
	return nil
}

// IndexPath is where this work tree's index is.
func (g *Dir) IndexPath() string { return filepath.Join(g.Own, "index") }
