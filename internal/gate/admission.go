package gate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/rendergate/rendergate/internal/admission"
	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/output"
	"github.com/rendergate/rendergate/internal/pipeline"
	"github.com/rendergate/rendergate/internal/sealed"
	"github.com/rendergate/rendergate/internal/secrets"
	"github.com/rendergate/rendergate/internal/stage"
)

// Arriving gives the objects that are new or changed.
func (d Differences) Arriving() map[object.ID]bool {
	arriving := map[object.ID]bool{}
	for _, change := range d.changes {
		if change.Kind != diff.Removed {
			arriving[change.ID] = true
		}
	}
	return arriving
}

// tryOnServer gives nil without --check-apply. secretFields are those that the lock does not know of.
func tryOnServer(ctx context.Context, loaded *stage.Stage, committed *output.Reader, fresh *pipeline.Render, secretFields []string, options Options) (*admission.Result, error) {
	if !options.CheckApply {
		return nil, nil
	}
	c, err := loaded.OpenCluster()
	if err != nil {
		return nil, fmt.Errorf("--check-apply needs a live cluster: %w", err)
	}
	in := admission.Input{
		Objects: slices.Clone(fresh.Objects), Only: maps.Clone(options.Only), Kinds: fresh.Kinds, Namespaces: map[object.ID]string{},
		AppliedBy: loaded.Source.AppliedBy, Secrets: secrets.NewMaterial(committed.Folder.SecretFields(), secretFields), Finder: fresh.Finder(),
	}
	stored, err := committed.Objects(fresh.Objects)
	if err != nil {
		return nil, err
	}
	storedByID := object.ByID(stored)
	for i, o := range fresh.Objects {
		namespace := cmp.Or(fresh.NamespaceOf(o.ID), loaded.Namespace)
		// The GitOps tool applies the SealedSecret, and the controller writes the Secret.
		if asSealed := storedByID[sealed.ID(namespace, o.Name)]; o.IsSecret() && asSealed != nil {
			in.Objects[i] = asSealed
			if in.Only[o.ID] {
				in.Only[asSealed.ID] = true
			}
		}
		in.Namespaces[in.Objects[i].ID] = namespace
	}
	return admission.Check(ctx, c, in)
}
