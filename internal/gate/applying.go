package gate

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/field"
	"github.com/rendergate/rendergate/internal/gitops"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/output"
	"github.com/rendergate/rendergate/internal/phrase"
	"github.com/rendergate/rendergate/internal/pipeline"
	"github.com/rendergate/rendergate/internal/sealed"
	"github.com/rendergate/rendergate/internal/sops"
	"github.com/rendergate/rendergate/internal/stage"
)

// ApplyWarnings tell of the changes of a promotion that the sync will fail on, or that will do harm there.
// proofs are those of the Secrets that it seals.
func (d Differences) ApplyWarnings(ctx context.Context, loaded *stage.Stage, traced *pipeline.Traced, proofs []sealed.Proof) []string {
	show := func(id object.ID) string { return strings.TrimSpace(traced.Evidence.Show(field.ID{Object: id})) }
	warnings := slices.Concat(
		d.immutableWarnings(loaded.Source.AppliedBy, proofs, show),
		d.handoverWarnings(ctx, loaded, traced.Render, proofs),
		handBackWarnings(loaded.Locked.Proofs, proofs, traced.Objects),
	)
	if !loaded.Request.Options.Strict {
		warnings = append(warnings, loaded.HookDoubts(traced.Render)...)
	}
	encrypted := loaded.Encryption(traced.Render, traced.Secrets.List()).Wanted
	for _, o := range traced.Objects {
		if encrypted[o.ID] && sops.HoldsEncryptedFile(o) {
			warnings = append(warnings, show(o.ID)+" has a SOPS file beside other data, so it is encrypted as a whole and that file reaches the cluster as ciphertext; "+
				"give the file a Secret of its own, or add this one to secrets.allow if the rest is public")
		}
	}
	if loaded.Request.Lock == nil {
		warnings = append(warnings, d.moveWarnings(show)...)
	}
	return warnings
}

func (d Differences) immutableWarnings(appliedBy string, proofs []sealed.Proof, show func(object.ID) string) []string {
	var warnings []string
	for _, change := range d.changes {
		if change.Old == nil || change.New == nil || change.ID.Name == "" {
			continue
		}
		parts := gitops.ImmutableChanges(change.Old, change.New)
		if len(parts) == 0 {
			continue
		}
		what := fmt.Sprintf("%s keeps its name and changes %s, which is immutable", show(change.ID), phrase.Some(parts))
		isSealed := slices.ContainsFunc(proofs, func(proof sealed.Proof) bool { return proof.Secret.ID == change.ID })
		switch {
		case isSealed && !gitops.IsMadeAnewInEachSync(change.New, appliedBy):
			warnings = append(warnings, what+", so the sync will succeed and the Sealed Secrets controller will leave the old Secret; "+
				"delete that Secret once the sync is done, or give the new one another name")
		case !gitops.IsMadeAnew(change.New, appliedBy):
			warnings = append(warnings, what+", so the apply will fail while the old one exists; "+
				"delete that first, give the new one another name, or "+gitops.HowToMakeAnew(change.New, appliedBy))
		}
	}
	return warnings
}

// moveWarnings are for a folder that is adopted. Older versions of Kustomize put
// every object of a chart in the kustomization's namespace, whichever it named.
func (d Differences) moveWarnings(show func(object.ID) string) []string {
	withoutNamespace := func(id object.ID) object.ID {
		id.Namespace = ""
		return id
	}
	leaving := map[object.ID]object.ID{}
	for _, change := range d.changes {
		if change.Kind == diff.Removed && change.ID.Namespace != "" {
			leaving[withoutNamespace(change.ID)] = change.ID
		}
	}
	var moves []string
	for _, change := range d.changes {
		was, left := leaving[withoutNamespace(change.ID)]
		if left && change.Kind == diff.Added && change.ID.Namespace != "" {
			moves = append(moves, show(change.ID)+" (from "+was.Namespace+")")
		}
	}
	if len(moves) == 0 {
		return nil
	}
	return []string{"--adopt moves objects to another namespace, so the sync will prune the old ones: " + phrase.Some(moves) + ". " +
		"Older versions of Kustomize, as in Kargo's kustomize-build, overrode the namespace that a chart names; to keep an object where it is, patch its metadata.namespace"}
}

// handoverWarnings are for the Secrets that are sealed for the first time. The controller leaves alone one that it did not make.
func (d Differences) handoverWarnings(ctx context.Context, loaded *stage.Stage, fresh *pipeline.Render, proofs []sealed.Proof) []string {
	byNamespace := map[string][]string{}
	for _, proof := range proofs {
		wasSealed := slices.ContainsFunc(loaded.Locked.Proofs, func(was sealed.Proof) bool { return was.ID() == proof.ID() })
		if !wasSealed && needsHandover(ctx, fresh, proof.Secret, d.Mismatches) {
			byNamespace[proof.Namespace] = append(byNamespace[proof.Namespace], phrase.ShellWord(proof.Secret.Name))
		}
	}
	var warnings []string
	for _, namespace := range slices.Sorted(maps.Keys(byNamespace)) {
		warnings = append(warnings, fmt.Sprintf("the Sealed Secrets controller will not write to a Secret that it did not make; before the sync, hand these over: "+
			"kubectl -n %s annotate secret %s %s=true", phrase.ShellWord(namespace), strings.Join(byNamespace[namespace], " "), sealed.ManagedAnnotation))
	}
	return warnings
}

// needsHandover asks the cluster. Where that cannot tell, a Secret that was committed is taken to be there.
func needsHandover(ctx context.Context, fresh *pipeline.Render, secret *object.Object, mismatches map[object.ID]output.Mismatch) bool {
	if fresh.Cluster != nil && fresh.Cluster.Mode() != cluster.ModeOffline {
		if live, err := pipeline.ReadLive(ctx, fresh, secret); err == nil {
			return live != nil && !sealed.MayBeWritten(live.Fields())
		}
	}
	return mismatches[secret.ID] != ""
}

// handBackWarnings are for the Secrets that stay and are no longer sealed. Each live one still belongs to its SealedSecret.
func handBackWarnings(were, are []sealed.Proof, rendered []*object.Object) []string {
	fresh, byNamespace := object.ByID(rendered), map[string][]string{}
	for _, was := range were {
		staysSealed := slices.ContainsFunc(are, func(proof sealed.Proof) bool { return proof.Secret.ID == was.Secret.ID })
		if !staysSealed && fresh[was.Secret.ID] != nil {
			byNamespace[was.Namespace] = append(byNamespace[was.Namespace], phrase.ShellWord(was.Secret.Name))
		}
	}
	var warnings []string
	for _, namespace := range slices.Sorted(maps.Keys(byNamespace)) {
		warnings = append(warnings, fmt.Sprintf("a sync that prunes a SealedSecret deletes its Secret too; before the sync, with automatic syncs off, run: "+
			"kubectl -n %s delete sealedsecret %s --cascade=orphan", phrase.ShellWord(namespace), strings.Join(byNamespace[namespace], " ")))
	}
	return warnings
}
