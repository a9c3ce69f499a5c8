package transport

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

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/git/gitdir"
	"github.com/rendergate/rendergate/internal/git/objects"
)

// localTransport plays the server for a repository on this machine.
type localTransport struct {
	opts        Options
	path, shown string
}

func (t *localTransport) redact(text string) string { return text }

func (t *localTransport) open() (*gitdir.Dir, *objects.Store, error) {
	if err := t.opts.allow(t.shown); err != nil {
		return nil, nil, err
	}
	for _, dir := range []string{filepath.Join(t.path, ".git"), t.path, t.path + ".git"} {
		if git, err := gitdir.Open(t.opts.env, dir); !errors.Is(err, gitdir.ErrNone) {
			if err != nil {
				return nil, nil, err
			}
			return git, objects.NewStore(git.Objects, nil), nil
		}
	}
	return nil, nil, fault.Errorf(t.opts.misnamed(), "the repository was not found; check the path")
}

func (t *localTransport) list(context.Context, ...string) (Listing, error) {
	git, _, err := t.open()
	if err != nil {
		return Listing{}, err
	}
	refs, err := git.Refs()
	if err != nil {
		return Listing{}, err
	}
	head, id, err := git.Head()
	if !id.IsZero() {
		refs["HEAD"] = id
	}
	return Listing{Refs: refs, Head: head}, err
}

func (t *localTransport) fetch(ctx context.Context, request objects.Request, sink io.Writer) ([]objects.ID, error) {
	_, store, err := t.open()
	if err != nil {
		return nil, err
	}
	var tips, ids, shallow []objects.ID
	for _, id := range request.Wants {
		peeled, err := store.Peel(ctx, id)
		if err != nil {
			return nil, &refusal{err.Error()}
		}
		ids, tips = append(ids, id), append(tips, peeled)
	}
	var commits []*objects.Commit
	if request.Depth > 0 {
		commits = store.Recent(tips, request.Depth)
	} else {
		commits = store.Exclusive(tips, request.Haves)
	}
	sent := map[objects.ID]bool{}
	for _, c := range commits {
		sent[c.Hash] = true
	}
	for _, c := range commits {
		parents := c.ParentHashes
		if slices.ContainsFunc(parents, func(id objects.ID) bool { return !sent[id] && (request.Depth > 0 || !store.Has(id)) }) {
			shallow, parents = append(shallow, c.Hash), nil
		}
		if ids, err = store.AppendNew(ctx, ids, c, parents); err != nil {
			return nil, err
		}
	}
	data, err := store.PackOf(ids)
	if err == nil {
		_, err = sink.Write(data)
	}
	return shallow, err
}

func (t *localTransport) push(ctx context.Context, request PushRequest) error {
	git, store, err := t.open()
	if err != nil {
		return err
	}
	if reason := refusesPush(git, request.Ref); reason != "" {
		return &RejectedError{Branch: strings.TrimPrefix(request.Ref, gitdir.BranchPrefix), Reason: reason}
	}
	release, err := git.Exclude(ctx)
	if err != nil {
		return err
	}
	defer release()
	refs, err := git.Refs()
	if err != nil || refs[request.Ref] == request.To {
		return err
	}
	if refs[request.Ref] != request.From {
		return gitdir.ErrMoved
	}
	if err := gitdir.CheckRoom(refs, request.Ref); err != nil {
		return err
	}
	data, err := request.Pack(slices.Collect(maps.Values(refs)))
	if err != nil {
		return err
	}
	p, err := objects.IndexPack(objects.InMemory(data))
	if err != nil {
		return err
	}
	store.Add(p)
	for _, c := range store.Exclusive([]objects.ID{request.To}, slices.Collect(maps.Values(refs))) {
		if !store.HasAll(c.ParentHashes) {
			return errShallowPush
		}
	}
	if !store.Has(request.To) {
		return errShallowPush
	}
	if err := git.SavePack(p, false); err != nil {
		return err
	}
	return git.MoveRef(ctx, request.Ref, request.From, request.To, "")
}

var errShallowPush = errors.New("it lacks history that this shallow clone cannot send; run `git fetch --unshallow`")

// refusesPush stands in for the checks of git's own server.
func refusesPush(g *gitdir.Dir, ref string) string {
	if dir := g.CheckedOut(ref); dir != "" {
		return fmt.Sprintf("the branch is checked out in %s; push to a bare repository or another branch", dir)
	}
	hooks := g.Config.Expand(g.Config.Get("core", "", "hookspath"))
	if hooks == "" {
		hooks = "hooks"
	}
	if !filepath.IsAbs(hooks) {
		hooks = filepath.Join(g.Common, hooks)
	}
	for _, hook := range []string{"pre-receive", "update"} {
		if info, err := os.Stat(filepath.Join(hooks, hook)); err == nil && info.Mode()&0o111 != 0 {
			return fmt.Sprintf("it has a %s hook, which rendergate neither runs nor bypasses; reach it over SSH or HTTP", hook)
		}
	}
	return ""
}
