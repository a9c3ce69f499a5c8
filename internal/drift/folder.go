package drift

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/field"
	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/output"
	"github.com/rendergate/rendergate/internal/secrets"
	"github.com/rendergate/rendergate/internal/sops"
	"github.com/rendergate/rendergate/internal/workspace"
)

// FolderOptions are the options of a run that a drift check takes.
type FolderOptions struct {
	Namespace string
	// Wait is how long the cluster gets to come to match.
	Wait time.Duration
	// AnyCluster leaves out the check that the cluster is the lock's.
	AnyCluster bool
}

// FolderResult is how a cluster differs from a committed folder.
type FolderResult struct {
	// Found is nil beside an error.
	Found *Result
	// Secrets are the fields to hide. Found shows none of their values, but may have their names.
	Secrets  secrets.Material
	Mode     cluster.Mode
	Objects  int
	Warnings []string
}

// CheckFolder compares a target's cluster with its folder at a branch's tip. It needs no source.
func CheckFolder(ctx context.Context, w *workspace.Workspace, target fleet.Target, tip workspace.Committed, options FolderOptions) (FolderResult, error) {
	folder := tip.Folder
	input, err := readFolder(folder, w.Keyring, options.Namespace)
	if err != nil {
		return FolderResult{}, err
	}
	if len(input.Objects) == 0 {
		return FolderResult{}, fault.Errorf(fault.Options, "no manifest is committed in %s, so there is nothing to compare; check --out and --branch", target.Destination())
	}
	c, err := w.Cluster(target)
	if err != nil {
		return FolderResult{}, fmt.Errorf("drift needs a live cluster: %w", err)
	}
	var locked lock.Cluster
	if folder.Lock != nil && !options.AnyCluster {
		locked = folder.Lock.Cluster
	}
	identity, err := workspace.Identify(ctx, c, target, locked, "promote with --new-cluster")
	if err != nil {
		return FolderResult{}, err
	}
	result := FolderResult{Secrets: secrets.NewMaterial(secretFields(folder.Lock)), Mode: c.Mode(), Objects: len(input.Objects), Warnings: identity.Warnings}
	if result.Found, err = waitForMatch(ctx, c, input.hiding(result.Secrets), options.Wait); err != nil {
		return result, err
	}
	if result.Warnings = append(result.Warnings, result.Found.Warnings...); len(result.Found.Objects) == 0 {
		return result, nil
	}
	// History is read only now that there is something to show.
	if forgotten := forgottenFields(ctx, tip); len(forgotten) > 0 {
		result.Secrets = secrets.NewMaterial(secretFields(folder.Lock), forgotten)
		result.Found, err = Check(ctx, c, input.hiding(result.Secrets))
	}
	return result, err
}

func (in Input) hiding(material secrets.Material) Input {
	in.Hidden = func(id object.ID, path string) bool { return material.Has(field.ID{Object: id, Path: path}) }
	return in
}

func readFolder(folder *output.Folder, keyring *sops.Keyring, namespace string) (Input, error) {
	input := Input{Namespace: namespace, Keyring: keyring}
	files, err := folder.Manifests(nil)
	if err != nil {
		return input, err
	}
	for _, file := range files {
		if file.Problem != "" {
			return input, fmt.Errorf("%s %s, so what the cluster should hold is not known; mend or remove the file", folder.Name(file.Name), file.Problem)
		}
		for _, o := range file.Objects {
			opened, err := openIfPossible(o, keyring)
			if err != nil {
				return input, fmt.Errorf("%s: %w", folder.Name(file.Name), err)
			}
			input.Objects = append(input.Objects, opened)
		}
	}
	if locked := folder.Lock; locked != nil {
		input.Namespace, input.Ignore = cmp.Or(namespace, locked.DefaultNamespace()), locked.Ignore
		return input.withUnsealed(locked)
	}
	return input, nil
}

// secretFields lists the fields that a drift report hides. The lock may be nil.
func secretFields(locked *lock.Lock) []string {
	if locked == nil {
		return nil
	}
	return slices.Concat(locked.Secrets.Fields, locked.Secrets.Former)
}

// forgottenFields are secret in an earlier lock and not in the tip's, as after a revert. The cluster may still have them.
func forgottenFields(ctx context.Context, tip workspace.Committed) []string {
	locked := tip.Folder.Lock
	if locked == nil {
		return nil
	}
	known := secrets.NewMaterial(secretFields(locked))
	var forgotten []string
	for _, earlier := range tip.Location.EarlierLocks(ctx, locked.Stage) {
		for _, text := range earlier.Lock.Secrets.Fields {
			if id := field.Parse(text); !id.InSecret() && !known.Has(id) {
				forgotten = append(forgotten, text)
			}
		}
	}
	return forgotten
}

// openIfPossible leaves an object encrypted where there is no key. Its values are then listed as not compared.
func openIfPossible(o *object.Object, keyring *sops.Keyring) (*object.Object, error) {
	if !sops.IsEncrypted(o) {
		return o, nil
	}
	opened, err := keyring.DecryptValues(o)
	switch {
	case errors.Is(err, sops.ErrTampered):
		return nil, err
	case err != nil:
		return o, nil
	}
	return opened, nil
}

const pollInterval = 2 * time.Second

func waitForMatch(ctx context.Context, c cluster.Cluster, input Input, wait time.Duration) (*Result, error) {
	deadline := time.Now().Add(wait)
	for {
		found, err := Check(ctx, c, input)
		if err != nil {
			return nil, err
		}
		left := time.Until(deadline)
		if len(found.Objects)+len(found.Unchecked) == 0 || left <= 0 {
			return found, nil
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(min(pollInterval, left)):
		}
	}
}

// Incomplete gives an error if some object could not be checked. What was checked still stands.
func (r *Result) Incomplete() error {
	if len(r.Unchecked) == 0 {
		return nil
	}
	kind, first := fault.Options, r.Unchecked[0]
	if r.temporary == len(r.Unchecked) {
		kind = fault.Temporary
	}
	return fault.Errorf(kind, "%d of %d objects could not be checked, such as %s: %s", len(r.Unchecked), len(r.Unchecked)+r.Checked, first.Object, first.Reason)
}

// Shown gives the result without the names and keys that are secret. Secret values are left out already.
func (r *Result) Shown(material secrets.Material) *Result {
	shown := &Result{
		ReadOnly: r.ReadOnly, Checked: r.Checked, temporary: r.temporary,
		Unchecked: shownOmissions(r.Unchecked, material), NotCompared: shownOmissions(r.NotCompared, material), Ignored: shownOmissions(r.Ignored, material),
	}
	for _, o := range r.Objects {
		fields := slices.Clone(o.Fields)
		for i, changed := range fields {
			fields[i].Path = material.Shown(field.ID{Object: o.ID, Path: changed.Path}).Path
		}
		o.ID, o.Fields = material.Shown(field.ID{Object: o.ID}).Object, fields
		shown.Objects = append(shown.Objects, o)
	}
	return shown
}

func shownOmissions(all []Omission, material secrets.Material) []Omission {
	var omissions []Omission
	for _, omission := range all {
		if id := field.Parse(omission.Object + " " + omission.Path); material.InObject(id.Object) {
			shown := material.Shown(id)
			omission.Object, omission.Path = shown.Object.String(), shown.Path
		}
		omissions = append(omissions, omission)
	}
	return omissions
}
