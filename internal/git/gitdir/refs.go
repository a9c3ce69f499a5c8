package gitdir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/git/disk"
	"github.com/rendergate/rendergate/internal/git/objects"
	"github.com/rendergate/rendergate/internal/git/repopath"
)

// RefPath is where a ref's own file is, or would be.
func (g *Dir) RefPath(name string) string {
	if strings.HasPrefix(name, "refs/") {
		return filepath.Join(g.Common, filepath.FromSlash(name))
	}
	return filepath.Join(g.Own, name)
}

// Head gives the ref that a commit would move, which is "HEAD" when detached.
func (g *Dir) Head() (string, objects.ID, error) { return g.follow("HEAD") }

func (g *Dir) branch() string {
	ref, _, _ := g.Head()
	return strings.TrimPrefix(ref, BranchPrefix)
}

// Ref gives the zero id for a ref that does not exist.
func (g *Dir) Ref(name string) (objects.ID, error) {
	_, id, err := g.follow(name)
	return id, err
}

func (g *Dir) follow(name string) (string, objects.ID, error) {
	for range 5 {
		if name != "HEAD" && plumbing.ReferenceName(name).Validate() != nil {
			break
		}
		data, err := os.ReadFile(g.RefPath(name))
		if disk.IsAbsent(err) || errors.Is(err, syscall.EISDIR) {
			packed, err := g.packedRefs()
			return name, packed[name], err
		} else if err != nil {
			return name, objects.ID{}, err
		}
		text := strings.TrimSpace(string(data))
		if id, ok := objects.ParseID(text); ok {
			return name, id, nil
		}
		target, ok := strings.CutPrefix(text, "ref: ")
		if !ok {
			break
		}
		name = target
	}
	return name, objects.ID{}, fmt.Errorf("the ref %q in %s is damaged; run `git fsck`", name, g.Common)
}

func (g *Dir) packedRefs() (map[string]objects.ID, error) {
	data, err := os.ReadFile(filepath.Join(g.Common, "packed-refs"))
	if err != nil && !disk.IsAbsent(err) {
		return nil, err
	}
	refs := map[string]objects.ID{}
	for line := range strings.Lines(string(data)) {
		text, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		if id, ok := objects.ParseID(text); ok {
			refs[name] = id
		}
	}
	return refs, nil
}

// Refs leaves out symbolic ones.
func (g *Dir) Refs() (map[string]objects.ID, error) {
	// Loose refs come first, because git packs a ref before it removes its file.
	loose := map[string]objects.ID{}
	_ = fs.WalkDir(os.DirFS(g.Common), "refs", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.HasSuffix(name, ".lock") {
			if id, ok := objects.ParseID(disk.FirstLine(g.RefPath(name))); ok {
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

// CheckRoom refuses a ref whose name is a folder of another's, or the reverse.
func CheckRoom(refs map[string]objects.ID, ref string) error {
	for other := range refs {
		if repopath.IsBelow(other, ref) || repopath.IsBelow(ref, other) {
			return fault.Errorf(fault.Options, "git cannot have the branch %s beside %s; choose another name",
				strings.TrimPrefix(ref, BranchPrefix), strings.TrimPrefix(other, BranchPrefix))
		}
	}
	return nil
}

// MoveRef gives ErrMoved unless the ref is at from. A note goes into the reflog.
func (g *Dir) MoveRef(ctx context.Context, ref string, from, to objects.ID, note string) error {
	unlock, err := g.Lock(ctx, g.RefPath(ref))
	if err != nil {
		return err
	}
	defer unlock()
	name, current, err := g.follow(ref)
	switch {
	case err != nil:
		return err
	case name != ref:
		return fault.Errorf(fault.Options, "%s is another name for %s; use that one", ref, name)
	case current != from:
		return ErrMoved
	case from == to:
		return nil
	}
	if info, err := os.Lstat(g.RefPath(ref)); err == nil && info.IsDir() {
		// Deleted branches leave their empty folders behind.
		disk.RemoveEmpty(g.RefPath(ref))
	}
	if err := g.Replace(g.RefPath(ref), strings.NewReader(to.String()+"\n")); err != nil {
		return err
	}
	if note != "" {
		line := fmt.Sprintf("%s %s %s <%s> %s\t%s\n", from, to, DefaultName, DefaultEmail, fmt.Sprint(time.Now().Unix(), " +0000"), note)
		if ref != "HEAD" {
			g.log(filepath.Join(g.Common, "logs", filepath.FromSlash(ref)), line)
		}
		if head, _, _ := g.Head(); head == ref {
			g.log(filepath.Join(g.Own, "logs", "HEAD"), line)
		}
	}
	return nil
}

// LastMove gives the commit and the note of a branch's newest reflog entry. Both are empty if there is none.
func (g *Dir) LastMove(ref string) (to, note string) {
	lines := slices.DeleteFunc(disk.ReadLines(filepath.Join(g.Common, "logs", filepath.FromSlash(ref))), func(line string) bool { return line == "" })
	if len(lines) == 0 {
		return "", ""
	}
	entry, note, _ := strings.Cut(lines[len(lines)-1], "\t")
	_, entry, _ = strings.Cut(entry, " ")
	to, _, _ = strings.Cut(entry, " ")
	return to, note
}

// log adds to a reflog. The ref has moved by now, so a failure is not worth reporting.
func (g *Dir) log(path, line string) {
	if !disk.Exists(path) && !g.Config.IsTrue("core", "", "logallrefupdates") {
		return
	}
	_ = os.MkdirAll(filepath.Dir(path), 0o777)
	if file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666); err == nil {
		_, _ = file.WriteString(line)
		_ = file.Close()
	}
}

// The identity in reflogs, and of commits where none is configured.
const (
	DefaultName  = "rendergate"
	DefaultEmail = "rendergate@localhost"
)
