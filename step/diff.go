package step

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/kustomization"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/secrets"
	"github.com/rendergate/rendergate/internal/settle"
	"github.com/rendergate/rendergate/internal/source"
)

// Diff shows how each stage's render changes between Base and the work tree.
// Both sides get the same throwaway generated values.
func Diff(ctx context.Context, config Config) *Result {
	return perform(commandDiff, config, func(r *run, tasks []*task) error {
		p := r.newPass()
		each(ctx, r, tasks, func(ctx context.Context, t *task) (struct{}, error) { return struct{}{}, t.preview(ctx, p) })
		return nil
	})
}

// side is one revision's render. Its result is nil if the stage is not in it.
type side struct {
	in     settle.Inputs
	result *settle.Result
}

func (s side) objects() []*object.Object {
	if s.result == nil {
		return nil
	}
	return s.result.Objects
}

func (t *task) preview(ctx context.Context, p *pass) error {
	request := inputs.Request{Namespace: t.run.Namespace, Carried: t.run.carried, Preview: true}
	secretSets, err := t.addLocked(ctx, &request)
	if err != nil {
		return err
	}
	origin, err := t.provenance()
	if err != nil {
		return err
	}
	baseRoot, _, err := t.exportSource(ctx, t.run.Base, origin.Root)
	if err != nil && !errors.Is(err, errNotInRevision) {
		return fmt.Errorf("--base %s: %w", t.run.Base, err)
	}
	tape := generated.NewTape(nil, true)
	var before side
	if err == nil {
		// Only what it rendered to matters, not what was wrong with it.
		old := *t
		if before, err = old.renderSide(ctx, p, request, baseRoot, tape); err != nil {
			return fmt.Errorf("at %s: %w", t.run.Base, err)
		}
		t.result.Cluster, t.result.Unanswered = old.result.Cluster, old.result.Unanswered
	}
	after, err := t.renderSide(ctx, p, request, t.root, tape.Fork())
	if err != nil {
		return err
	}
	if before.result == nil && after.result == nil {
		return fmt.Errorf("%s has no kustomization, neither now nor at %s; check the stage's path", t.argument, t.run.Base)
	}
	t.result.SourceCommit = origin.Commit
	return t.describePreview(ctx, secretSets, before, after)
}

// addLocked also gives the carried sets that the lock knows to be secret.
func (t *task) addLocked(ctx context.Context, request *inputs.Request) (secretSets []inputs.Set, err error) {
	if !t.run.hasDestination() {
		return nil, nil
	}
	folder, err := t.openCommitted(ctx)
	if t.result.Commit = ""; err != nil || folder.Lock == nil || folder.Lock.Stage != t.names.Path {
		return nil, err
	}
	contents, err := folder.Lock.OpenCarried(t.run.keyring)
	for i, set := range contents.Carried.Sets {
		if !slices.Contains(contents.SecretSets, set.String()) {
			continue
		}
		if err != nil && set.Value == "" {
			contents.Carried.Sets[i].Value = "stand-in-for-an-encrypted-value"
			t.warn(fmt.Sprintf("the value of %s is encrypted, so both sides use a stand-in", set))
		}
		secretSets = append(secretSets, contents.Carried.Sets[i])
	}
	if t.run.Carried != dropCarried {
		request.Carried = inputs.Over(contents.Carried, t.run.carried)
	}
	request.Namespace, request.Pins = cmp.Or(request.Namespace, folder.Lock.Namespace), folder.Lock.Pins()
	return secretSets, nil
}

func (t *task) renderSide(ctx context.Context, p *pass, request inputs.Request, root source.Root, tape *generated.Tape) (side, error) {
	request.Root, request.Dir = root, filepath.Join(root.Dir(), filepath.FromSlash(t.names.Path))
	items, _ := os.ReadDir(request.Dir)
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = item.Name()
	}
	if _, err := kustomization.Pick(names); errors.Is(err, kustomization.ErrNone) {
		return side{}, nil
	}
	s := &stage{task: t, pass: p, request: request}
	if err := s.load(ctx, inputs.Whole); err != nil {
		return side{}, err
	}
	in, result, err := s.renderAlone(ctx, tape)
	if err == nil {
		s.note(in, result)
	}
	return side{in: in, result: result}, err
}

func (t *task) describePreview(ctx context.Context, secretSets []inputs.Set, sides ...side) error {
	changes := diff.Objects(sides[0].objects(), sides[1].objects())
	if t.result.Verdict = Unchanged; len(changes) == 0 {
		return nil
	}
	d := &describer{}
	for _, s := range sides {
		if s.result == nil {
			continue
		}
		trace, err := secrets.Follow(ctx, s.in, s.result, secretSets...)
		if err != nil {
			return err
		}
		d.add(trace, secrets.Known(s.in, s.result.Asked))
	}
	t.result.Verdict, t.result.Changed, t.result.Changes = Changed, true, d.changes(changes, nil)
	return nil
}
