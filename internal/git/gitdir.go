package git

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/go-git/go-git/v5/plumbing"
)

const (
	branchPrefix = "refs/heads/"
	tagPrefix    = "refs/tags/"
)

var (
	errNoGitDir = errors.New("not a git repository")
	errSHA256   = errors.New("it uses SHA-256 object ids, which rendergate does not support; use a SHA-1 repository")
)

// gitDir is a repository as one work tree sees it.
type gitDir struct {
	// own has HEAD and the index; common has the rest. They differ in a linked worktree.
	own, common string
	config      *config
	objects     *objectDir
}

// openGitDir takes a git folder, or a .git file that names one.
func openGitDir(opts Options, path string) (*gitDir, error) {
	if target, ok := strings.CutPrefix(firstLine(path), "gitdir: "); ok {
		if target = relativeTo(filepath.Dir(path), target); !exists(target) {
			return nil, fmt.Errorf("%s points to %s, which does not exist; mount or copy the whole clone, or run `git worktree repair`", path, target)
		}
		path = target
	}
	g := &gitDir{own: resolved(path)}
	g.common = relativeTo(g.own, firstLine(filepath.Join(g.own, "commondir")))
	if !exists(filepath.Join(g.own, "HEAD")) || !exists(filepath.Join(g.common, "objects")) {
		return nil, errNoGitDir
	}
	g.objects = openObjectDir(filepath.Join(g.common, "objects"))
	var err error
	if g.config, err = loadConfig(opts, g); err != nil {
		return nil, err
	}
	if err := g.checkFormat(); err != nil {
		return nil, fmt.Errorf("cannot open the repository %s: %w", g.common, err)
	}
	return g, nil
}

func (g *gitDir) checkFormat() error {
	harmless := []string{"noop", "preciousobjects", "partialclone", "worktreeconfig", "relativeworktrees", "objectformat", "refstorage"}
	for _, s := range g.config.settings {
		switch {
		case s.section != "extensions":
		case s.key == "objectformat" && s.value != "sha1":
			return errSHA256
		case s.key == "refstorage" && s.value != "files":
			return errors.New("it keeps its refs in a reftable, which rendergate does not support; run `git refs migrate --ref-format=files`")
		case !slices.Contains(harmless, s.key) && g.config.get("core", "", "repositoryformatversion") != "0":
			return fmt.Errorf("it needs git's extension %q, which rendergate does not support; clone it without", s.key)
		}
	}
	return nil
}

func (g *gitDir) isPartial() bool {
	return g.config.isTrue("remote", "origin", "promisor") || g.config.get("extensions", "", "partialclone") != ""
}

func (g *gitDir) shallowPath() string { return filepath.Join(g.common, "shallow") }

func (g *gitDir) shallow() []oid {
	var ids []oid
	for _, line := range readRules(g.shallowPath()) {
		if id, ok := parseID(line); ok {
			ids = append(ids, id)
		}
	}
	return ids
}

func (g *gitDir) refPath(name string) string {
	if strings.HasPrefix(name, "refs/") {
		return filepath.Join(g.common, filepath.FromSlash(name))
	}
	return filepath.Join(g.own, name)
}

// head gives the ref that a commit would move, which is "HEAD" when detached.
func (g *gitDir) head() (string, oid, error) { return g.follow("HEAD") }

// ref gives the zero id for a ref that does not exist.
func (g *gitDir) ref(name string) (oid, error) {
	_, id, err := g.follow(name)
	return id, err
}

func (g *gitDir) follow(name string) (string, oid, error) {
	for range 5 {
		if name != "HEAD" && plumbing.ReferenceName(name).Validate() != nil {
			break
		}
		data, err := os.ReadFile(g.refPath(name))
		if isAbsent(err) || errors.Is(err, syscall.EISDIR) {
			packed, err := g.packedRefs()
			return name, packed[name], err
		} else if err != nil {
			return name, oid{}, err
		}
		text := strings.TrimSpace(string(data))
		if id, ok := parseID(text); ok {
			return name, id, nil
		}
		target, ok := strings.CutPrefix(text, "ref: ")
		if !ok {
			break
		}
		name = target
	}
	return name, oid{}, fmt.Errorf("the ref %q in %s is damaged; run `git fsck`", name, g.common)
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func (g *gitDir) packedRefs() (map[string]oid, error) {
	data, err := os.ReadFile(filepath.Join(g.common, "packed-refs"))
	if err != nil && !isAbsent(err) {
		return nil, err
	}
	refs := map[string]oid{}
	for line := range strings.Lines(string(data)) {
		text, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		if id, ok := parseID(text); ok {
			refs[name] = id
		}
	}
	return refs, nil
}

// refs leaves out symbolic ones.
func (g *gitDir) refs() (map[string]oid, error) {
	// Loose refs come first, because git packs a ref before it removes its file.
	loose := map[string]oid{}
	_ = fs.WalkDir(os.DirFS(g.common), "refs", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.HasSuffix(name, ".lock") {
			if id, ok := parseID(firstLine(g.refPath(name))); ok {
				loose[name] = id
			}
		}
		return nil
	})
	refs, err := g.packedRefs()
	if err != nil {
		return nil, err
	}
	for name, id := range loose {
		refs[name] = id
	}
	return refs, nil
}

// checkRoom refuses a ref whose name is a folder of another's, or the reverse.
func checkRoom(refs map[string]oid, ref string) error {
	for other := range refs {
		if isBelow(other, ref) || isBelow(ref, other) {
			return fmt.Errorf("git cannot have the branch %s beside %s; choose another name",
				strings.TrimPrefix(ref, branchPrefix), strings.TrimPrefix(other, branchPrefix))
		}
	}
	return nil
}

// checkedOut gives the work tree that is on a branch or is rebasing it, or "".
func (g *gitDir) checkedOut(ref string) string {
	uses := func(dir string) bool {
		return firstLine(filepath.Join(dir, "HEAD")) == "ref: "+ref ||
			firstLine(filepath.Join(dir, "rebase-merge", "head-name")) == ref ||
			firstLine(filepath.Join(dir, "rebase-apply", "head-name")) == ref
	}
	// A sparse worktree moves core.bare into the main one's own file.
	main := &config{}
	_ = main.read(filepath.Join(g.common, "config"), 0)
	_ = main.read(filepath.Join(g.common, "config.worktree"), 0)
	if !main.isTrue("core", "", "bare") && uses(g.common) {
		return strings.TrimSuffix(g.common, string(filepath.Separator)+".git")
	}
	linked, _ := os.ReadDir(filepath.Join(g.common, "worktrees"))
	for _, entry := range linked {
		if dir := filepath.Join(g.common, "worktrees", entry.Name()); uses(dir) {
			return filepath.Dir(relativeTo(dir, firstLine(filepath.Join(dir, "gitdir"))))
		}
	}
	return ""
}

// checkIdle refuses a work tree in which git is waiting for the user.
func (g *gitDir) checkIdle() error {
	for _, state := range [][2]string{
		{"rebase-merge", "rebase"}, {"rebase-apply/applying", "am"}, {"rebase-apply", "rebase"}, {"MERGE_HEAD", "merge"},
		{"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"}, {"sequencer", "cherry-pick"},
	} {
		if exists(filepath.Join(g.own, state[0])) {
			return fmt.Errorf("a git %[1]s is in progress in this checkout; finish it, or run `git %[1]s --abort`", state[1])
		}
	}
	return nil
}
