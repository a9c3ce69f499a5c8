package step

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/ledger"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/output"
	"github.com/rendergate/rendergate/internal/secrets"
	"github.com/rendergate/rendergate/internal/settings"
	"github.com/rendergate/rendergate/internal/settle"
	"github.com/rendergate/rendergate/internal/sops"
)

// plan is what a stage's folder should hold. Nothing has been written yet.
type plan struct {
	// files is every manifest file, and lockText the lock.
	files     []output.File
	lockText  []byte
	deletions []string
	// changed is false if the folder already holds all that.
	changed     bool
	uncommitted bool
}

// plan renders the stage for a folder. leaving are files whose deletion is already staged.
func (t *task) plan(ctx context.Context, p *pass, folder *output.Folder, leaving []string) (*plan, error) {
	locked, adopted, err := t.claim(folder, leaving)
	if err != nil {
		return nil, err
	}
	s, err := t.newStage(ctx, p, locked, false)
	if err != nil {
		return nil, err
	}
	if err := s.loadForFolder(ctx, inputs.Whole, false); err != nil {
		return nil, err
	}
	if err := cmp.Or(s.refuseOutOverSource(adopted), s.checkLockedCluster(ctx, true)); err != nil {
		return nil, err
	}
	if !t.run.RecordedSource {
		if s.origin.Uncommitted, err = s.isUncommitted(ctx, s.origin, s.source); err != nil {
			return nil, err
		}
	}
	a := s.against(folder)
	a.leaving = leaving
	planned := &plan{uncommitted: s.origin.Uncommitted}
	request := a.ledgerRequest(func(result *settle.Result) (bool, error) {
		if len(t.run.Regenerate) > 0 {
			return false, nil
		}
		err := a.layOut(ctx, planned, result, materialIn(a.folder), adopted)
		return !planned.changed, err
	})
	request.Regenerate = t.run.Regenerate
	outcome, err := ledger.Produce(ctx, request)
	if err != nil {
		return nil, err
	}
	s.note(outcome.Inputs, outcome.Result)
	s.warn(outcome.Warnings...)
	s.warnOfRepublished()
	s.warnOfExpiry(outcome.Values)
	t.result.Changes, t.result.Replaced = nil, nil
	if outcome.Trace != nil {
		if err := a.complete(ctx, planned, outcome, adopted); err != nil {
			return nil, err
		}
	}
	if !planned.changed {
		planned.lockText, err = folder.LockText()
	}
	return planned, err
}

// complete applies the guards to a render that changes something.
func (a *against) complete(ctx context.Context, planned *plan, outcome *ledger.Outcome, adopted []string) error {
	for _, id := range outcome.Abandoned {
		if !slices.ContainsFunc(outcome.Objects, func(o *object.Object) bool { return o.ID == id }) {
			return fmt.Errorf("%s was changed in the cluster. The chart reads it, but makes it only when it is missing, so committing the change would have it pruned; "+
				"put the committed data back, or make the object elsewhere and name it in the chart's values", materialIn(a.folder).Shown(secrets.Field{Object: id}).Object)
		}
	}
	if outcome.Refusal != nil {
		return a.rotationError(outcome.Refusal)
	}
	if err := a.policy.Check(outcome.Trace, outcome.Output, a.loaded.SecretSettings); err != nil {
		return err
	}
	values, err := a.policy.Storable(outcome.Values, outcome.Trace, a.lock != nil && a.lock.Secrets.Policy == settings.Sops)
	if err != nil {
		return err
	}
	material := outcome.Trace.Fields()
	if err := a.layOut(ctx, planned, outcome.Result, material, adopted); err != nil {
		return err
	}
	sameValue := func(a, b generated.Value) bool {
		return a.ID == b.ID && a.Text == b.Text && a.PrivateKey == b.PrivateKey
	}
	if planned.changed = planned.changed || !slices.EqualFunc(values, a.contents.Generated, sameValue); !planned.changed {
		return nil
	}
	if planned.lockText, err = a.newLock(ctx, planned, outcome, values); err != nil {
		return err
	}
	found, err := a.findDifferences(outcome.Result, material)
	if err != nil {
		return err
	}
	d, err := a.describer(outcome)
	if err != nil {
		return err
	}
	for id, note := range found.notes {
		if found.notes[id] = "was " + note; strings.Contains(note, "in clear, but") {
			a.warn("Secrets that were committed in clear are now encrypted, but git history still holds their values; rotate them with --regenerate")
		}
	}
	a.result.Changes, a.result.Replaced = d.changes(found.changes, found.notes), outcome.Replaced
	return nil
}

// layOut fills in the plan's files and deletions, and whether they or the lock's inputs change.
func (a *against) layOut(ctx context.Context, planned *plan, result *settle.Result, material, adopted []string) error {
	objects, err := a.protect(result, material)
	if err != nil {
		return err
	}
	if planned.files, err = output.Files(a.layout, objects); err != nil {
		return err
	}
	sameInputs, err := a.hasLockedInputs(ctx, result)
	if err != nil {
		return err
	}
	planned.changed = !sameInputs || len(adopted) > 0
	stale := map[string]bool{}
	for _, name := range adopted {
		stale[name] = true
	}
	if a.folder.Lock != nil {
		for name := range a.folder.Lock.Files {
			stale[name] = a.folder.HasManifest(name)
		}
		planned.changed = planned.changed || len(a.folder.Lock.Files) != len(planned.files)
	}
	for _, file := range planned.files {
		if a.folder.Has(file.Name) && !stale[file.Name] && !a.run.Adopt && !slices.Contains(a.leaving, file.Name) {
			return fmt.Errorf("%s would be overwritten, and no lock lists it; move it, or pass --adopt", a.folder.Name(file.Name))
		}
		if bytes.Contains(file.Data, []byte(output.SkipMarker)) {
			a.warn(fmt.Sprintf("%s has the text %s, so Argo CD will ignore the whole file", a.folder.Name(file.Name), output.SkipMarker))
		}
		delete(stale, file.Name)
		if !planned.changed {
			same, err := a.folder.Holds(file.Name, file.Data)
			if err != nil {
				return err
			}
			planned.changed = !same || a.lock.Files[file.Name] != output.Digest(file.Data)
		}
	}
	maps.DeleteFunc(stale, func(_ string, present bool) bool { return !present })
	planned.deletions = slices.Sorted(maps.Keys(stale))
	return nil
}

// protect encrypts what the policy asks for, keeping the ciphertext of what has not changed.
func (a *against) protect(result *settle.Result, material []string) ([]*object.Object, error) {
	if a.policy.Name != settings.Sops {
		return result.Objects, nil
	}
	previous, err := a.objects(result.Output)
	if err != nil {
		return nil, err
	}
	objects, byID := slices.Clone(result.Objects), object.ByID(previous)
	for i, o := range objects {
		if !a.policy.Encrypts(o, material) {
			continue
		}
		if a.lock == nil {
			objects[i], err = sops.Encrypt(o, a.policy.Recipients) // Nobody else's data key is taken over.
		} else {
			objects[i], err = a.run.keyring.Update(byID[o.ID], o, a.policy.Recipients)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", a.shownOut(), err)
		}
	}
	return objects, nil
}

// hasLockedInputs reports whether the lock already says all that makes a promotion worth a commit.
func (a *against) hasLockedInputs(ctx context.Context, result *settle.Result) (bool, error) {
	was := a.lock
	if was == nil || was.Edited || was.Format != lock.Format || was.Layout != cmp.Or(a.layout, output.Kargo) || was.Cluster.Mode != modeOf(result) {
		return false, nil
	}
	if result.Cluster != nil {
		if identity, err := a.checkCluster(ctx, result.Cluster, was, true); err != nil || identity != was.Cluster.Identity {
			return false, err
		}
	}
	// A lock from uncommitted changes is no use to --recorded-source, so it is replaced once they are committed.
	nowCommitted := (was.Source.Uncommitted || was.Source.Commit == "") && !a.origin.Uncommitted && a.origin.Commit != ""
	return was.HasSource(a.source) && len(a.changedOptions(was)) == 0 && inputs.Equal(a.contents.Carried, a.request.Carried) && !nowCommitted, nil
}

func (s *stage) rotationError(refusal *ledger.Refusal) error {
	var text strings.Builder
	text.WriteString("the render would replace committed passwords or keys with other generated ones:\n")
	for _, field := range refusal.Fields {
		text.WriteString("\n  " + field)
	}
	text.WriteString("\n\nNothing was written. Choose one way out:\n")
	if s.lock == nil {
		text.WriteString("\n  - If the folder had a lock, restore it from git history.")
	} else {
		text.WriteString("\n  - If the manifest, the lock or the chart was changed by mistake, revert that.")
	}
	text.WriteString("\n  - If the chart reads its Secret back, apply the committed Secret to the cluster first." +
		"\n  - Give the chart the current values, through its existing-secret setting or its values." +
		"\n  - Replace them on purpose:")
	for _, consent := range refusal.Consents {
		text.WriteString("\n      --regenerate " + quote(consent))
	}
	return errors.New(text.String())
}
