package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// localTransport plays the server for a repository on this machine.
type localTransport struct {
	opts        Options
	path, shown string
}

func (t *localTransport) redact(text string) string { return text }

func (t *localTransport) open() (*gitDir, *store, error) {
	if err := t.opts.allow(t.shown); err != nil {
		return nil, nil, err
	}
	for _, dir := range []string{filepath.Join(t.path, ".git"), t.path, t.path + ".git"} {
		if git, err := openGitDir(t.opts, dir); !errors.Is(err, errNoGitDir) {
			if err != nil {
				return nil, nil, err
			}
			return git, &store{disk: git.objects}, nil
		}
	}
	return nil, nil, errors.New("the repository was not found; check the path")
}

func (t *localTransport) list(context.Context, ...string) (listing, error) {
	git, _, err := t.open()
	if err != nil {
		return listing{}, err
	}
	refs, err := git.refs()
	if err != nil {
		return listing{}, err
	}
	head, id, err := git.head()
	if !id.IsZero() {
		refs["HEAD"] = id
	}
	return listing{refs: refs, head: head}, err
}

func (t *localTransport) fetch(ctx context.Context, request fetchRequest, sink io.Writer) ([]oid, error) {
	_, objects, err := t.open()
	if err != nil {
		return nil, err
	}
	var tips, ids, shallow []oid
	for _, id := range request.wants {
		peeled, err := objects.peel(ctx, id)
		if err != nil {
			return nil, &refusal{err.Error()}
		}
		ids, tips = append(ids, id), append(tips, peeled)
	}
	var commits []*commit
	if request.depth > 0 {
		commits = objects.recent(tips, request.depth)
	} else {
		commits = objects.exclusive(tips, request.haves)
	}
	sent := map[oid]bool{}
	for _, c := range commits {
		sent[c.Hash] = true
	}
	for _, c := range commits {
		parents := c.ParentHashes
		if slices.ContainsFunc(parents, func(id oid) bool { return !sent[id] && (request.depth > 0 || !objects.has(id)) }) {
			shallow, parents = append(shallow, c.Hash), nil
		}
		if ids, err = objects.appendNew(ctx, ids, c, parents); err != nil {
			return nil, err
		}
	}
	data, err := objects.packOf(ids)
	if err == nil {
		_, err = sink.Write(data)
	}
	return shallow, err
}

func (t *localTransport) push(ctx context.Context, request pushRequest) error {
	git, objects, err := t.open()
	if err != nil {
		return err
	}
	if reason := git.refusesPush(request.ref); reason != "" {
		return &RejectedError{Branch: strings.TrimPrefix(request.ref, branchPrefix), Reason: reason}
	}
	release, err := git.exclude(ctx)
	if err != nil {
		return err
	}
	defer release()
	refs, err := git.refs()
	if err != nil || refs[request.ref] == request.to {
		return err
	}
	if refs[request.ref] != request.from {
		return ErrMoved
	}
	if err := checkRoom(refs, request.ref); err != nil {
		return err
	}
	data, err := request.pack(slices.Collect(maps.Values(refs)))
	if err != nil {
		return err
	}
	p, err := indexPack(inMemory(data))
	if err != nil {
		return err
	}
	objects.add(p)
	for _, c := range objects.exclusive([]oid{request.to}, slices.Collect(maps.Values(refs))) {
		if !objects.hasAll(c.ParentHashes) {
			return errShallowPush
		}
	}
	if !objects.has(request.to) {
		return errShallowPush
	}
	if err := git.savePack(p, false); err != nil {
		return err
	}
	return git.moveRef(ctx, request.ref, request.from, request.to, "")
}

var errShallowPush = errors.New("it lacks history that this shallow clone cannot send; run `git fetch --unshallow`")

// refusesPush stands in for the checks of git's own server.
func (g *gitDir) refusesPush(ref string) string {
	if dir := g.checkedOut(ref); dir != "" {
		return fmt.Sprintf("the branch is checked out in %s; push to a bare repository or another branch", dir)
	}
	hooks := g.config.expand(g.config.get("core", "", "hookspath"))
	if hooks == "" {
		hooks = "hooks"
	}
	if !filepath.IsAbs(hooks) {
		hooks = filepath.Join(g.common, hooks)
	}
	for _, hook := range []string{"pre-receive", "update"} {
		if info, err := os.Stat(filepath.Join(hooks, hook)); err == nil && info.Mode()&0o111 != 0 {
			return fmt.Sprintf("it has a %s hook, which rendergate neither runs nor bypasses; reach it over SSH or HTTP", hook)
		}
	}
	return ""
}
