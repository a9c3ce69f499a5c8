package step

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rendergate/rendergate/internal/discover"
	"github.com/rendergate/rendergate/internal/drift"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/output"
	"github.com/rendergate/rendergate/internal/secrets"
	"github.com/rendergate/rendergate/internal/sops"
)

// Drift compares the cluster with each committed folder, and changes neither. It
// needs no source. With Patch, it writes Kustomize patches to Config.Manifests.
func Drift(ctx context.Context, config Config) *Result {
	return perform(commandDrift, config, func(r *run, tasks []*task) error {
		patches := each(ctx, r, tasks, func(ctx context.Context, t *task) ([]byte, error) { return t.drift(ctx) })
		separator := ""
		for _, patch := range patches {
			if len(patch) == 0 {
				continue
			}
			if _, err := fmt.Fprintf(r.Manifests, "%s%s", separator, patch); err != nil {
				return fmt.Errorf("cannot print the patches: %w", err)
			}
			separator = "---\n"
		}
		return nil
	})
}

func (t *task) drift(ctx context.Context) ([]byte, error) {
	folder, err := t.openCommitted(ctx)
	if err != nil {
		return nil, err
	}
	var patchTarget func(object.ID) object.ID
	if locked := folder.Lock; locked != nil {
		t.names, t.result.Stage, patchTarget = discover.NamesOf(locked.Stage), locked.Stage, locked.PatchTargetOf
		t.result.Charts, t.result.SourceCommit = chartResults(locked.Charts), locked.Source.Commit
	}
	if err := t.chooseCluster(); err != nil {
		return nil, err
	}
	found, err := t.checkDrift(ctx, folder)
	if err != nil {
		return nil, err
	}
	t.result.Verdict = Same
	if err := t.judgeDrift(); err != nil {
		// What was checked still stands, and so does its patch.
		t.result.Verdict, t.result.Error = Failed, err.Error()
	}
	if !t.run.Patch {
		return nil, nil
	}
	return found.Patch(patchTarget)
}

const pollInterval = 2 * time.Second

func (t *task) checkDrift(ctx context.Context, folder *output.Folder) (*drift.Result, error) {
	input, err := t.driftInput(folder)
	if err != nil {
		return nil, err
	}
	c, err := t.openCluster()
	if err != nil {
		return nil, fmt.Errorf("drift needs a live cluster: %w", err)
	}
	if _, err := t.checkCluster(ctx, c, folder.Lock, false); err != nil {
		return nil, err
	}
	t.result.Cluster, t.result.Objects = string(c.Mode()), len(input.Objects)
	for deadline := time.Now().Add(t.run.Wait); ; {
		found, err := drift.Check(ctx, c, input)
		if err != nil {
			return nil, err
		}
		left := time.Until(deadline)
		if len(found.Objects)+len(found.Unchecked) == 0 || left <= 0 {
			t.result.Drift = driftResult(found, materialIn(folder))
			return found, nil
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(min(pollInterval, left)):
		}
	}
}

func (t *task) driftInput(folder *output.Folder) (drift.Input, error) {
	input := drift.Input{Namespace: t.run.Namespace}
	files, err := folder.Manifests(nil)
	if err != nil {
		return input, err
	}
	for _, file := range files {
		if file.Problem != "" {
			return input, fmt.Errorf("%s %s, so what the cluster should hold is not known; mend or remove the file", folder.Name(file.Name), file.Problem)
		}
		for _, o := range file.Objects {
			if sops.IsEncrypted(o) {
				opened, err := t.run.keyring.DecryptValues(o)
				if errors.Is(err, sops.ErrTampered) {
					return input, fmt.Errorf("%s: %w", folder.Name(file.Name), err)
				}
				if err == nil {
					o = opened // Otherwise its values are listed as not compared.
				}
			}
			input.Objects = append(input.Objects, o)
		}
	}
	if len(input.Objects) == 0 {
		return input, fmt.Errorf("no manifest is committed in %s, so there is nothing to compare; check --out and --branch", t.shownOut())
	}
	if locked := folder.Lock; locked != nil {
		input.Namespace, input.Ignore = cmp.Or(input.Namespace, locked.DefaultNamespace()), locked.Ignore
		input.Hidden = func(id object.ID, path string) bool {
			return materialIn(folder).Has(secrets.Field{Object: id, Path: path})
		}
	}
	return input, nil
}

// judgeDrift folds the drift check, if there was one, into the verdict.
func (t *task) judgeDrift() error {
	found := t.result.Drift
	if found == nil {
		return nil
	}
	if len(found.Objects) > 0 {
		t.result.Verdict, t.result.Changed = Differs, true
	}
	if len(found.Unchecked) > 0 {
		first := found.Unchecked[0]
		return fmt.Errorf("%d of %d objects could not be checked, such as %s: %s", len(found.Unchecked), len(found.Unchecked)+found.Checked, first.Object, first.Reason)
	}
	return nil
}

// driftResult hides the names and keys that are secret. Package drift has hidden the values.
func driftResult(found *drift.Result, material secrets.Material) *DriftResult {
	omissions := func(all []drift.Omission) []Omission {
		var converted []Omission
		for _, omission := range all {
			if len(material) > 0 {
				shown := material.Shown(secrets.ParseField(omission.Object + " " + omission.Path))
				omission.Object, omission.Path = shown.Object.String(), shown.Path
			}
			converted = append(converted, Omission(omission))
		}
		return converted
	}
	result := &DriftResult{
		ReadOnly: found.ReadOnly, Checked: found.Checked,
		Unchecked: omissions(found.Unchecked), NotCompared: omissions(found.NotCompared), Ignored: omissions(found.Ignored),
	}
	for _, o := range found.Objects {
		id := material.Shown(secrets.Field{Object: o.ID}).Object
		change := ObjectChange{APIVersion: o.APIVersion, Kind: o.Kind, Namespace: id.Namespace, Name: id.Name, Change: o.Change, Note: o.Note}
		for _, field := range o.Fields {
			field.Path = material.Shown(secrets.Field{Object: o.ID, Path: field.Path}).Path
			change.Fields = append(change.Fields, FieldChange(field))
		}
		result.Objects = append(result.Objects, change)
	}
	return result
}
