package gate

import (
	"cmp"
	"context"
	"slices"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/output"
	"github.com/rendergate/rendergate/internal/pipeline"
	"github.com/rendergate/rendergate/internal/settings"
	"github.com/rendergate/rendergate/internal/sops"
	"github.com/rendergate/rendergate/internal/stage"
)

// proveSame reports whether the lock shows that a render would give the commit
// again. Any doubt, and any error, is left to that render.
func proveSame(ctx context.Context, request stage.Request, folder *output.Folder) (stage.Summary, bool) {
	locked := folder.Lock
	// Older formats took a few stand-ins for proof that a chart ignores the metadata of its own objects.
	if locked == nil || locked.Format != lock.Format || locked.Edited {
		return stage.Summary{}, false
	}
	if len(locked.SecretFiles()) > 0 || !filesAreAsLocked(folder) || !identityOpensFiles(locked, request.Pass.Workspace.Keyring) {
		return stage.Summary{}, false
	}
	request.Depth = inputs.Digests
	loaded, err := stage.Load(ctx, request)
	if err != nil || locked.Renderer != loaded.Renderer() || !loaded.HasLockedSource() || !clusterIsAsLocked(ctx, loaded, loaded.Reader(folder)) {
		return stage.Summary{}, false
	}
	summary := stage.SummaryOfLock(locked)
	summary.SourceCommit = loaded.Origin.Commit
	return summary.With(stage.ExpiryWarnings(loaded.Locked.Generated)...).With(loaded.Summary(nil).Warnings...).With(folder.Warnings()...), true
}

func filesAreAsLocked(folder *output.Folder) bool {
	for name := range folder.Lock.Files {
		if intact, err := folder.IsAsLocked(name); !intact || err != nil {
			return false
		}
	}
	unlisted, err := folder.Unlisted()
	return err == nil && len(unlisted) == 0
}

// identityOpensFiles holds the skip to what a full check needs. Where the lock
// has sealed values, opening it will show that.
func identityOpensFiles(locked *lock.Lock, keyring *sops.Keyring) bool {
	hasSealed := slices.ContainsFunc(locked.Generated, func(value lock.Generated) bool { return value.Sealed != "" })
	if !settings.Encrypts(locked.Secrets.Policy) || hasSealed {
		return true
	}
	recipients, err := sops.ParseRecipients(locked.Secrets.Recipients)
	if err != nil {
		return false
	}
	sealed, err := sops.Seal(nil, recipients)
	if err != nil {
		return false
	}
	_, err = keyring.Open(sealed)
	return err == nil
}

// match says which of the two states that a promotion's render saw the cluster is
// in: with the stage's own objects as they were then, or as they are once applied.
// No render saw a mix of the two.
type match struct{ asThen, asApplied bool }

func (m match) and(other match) match {
	return match{asThen: m.asThen && other.asThen, asApplied: m.asApplied && other.asApplied}
}

func (m match) either() bool { return m.asThen || m.asApplied }

func clusterIsAsLocked(ctx context.Context, loaded *stage.Stage, committed *output.Reader) bool {
	was := committed.Folder.Lock.Cluster
	if was.Mode == lock.NoCluster {
		return true
	}
	c, err := loaded.OpenCluster()
	if err != nil || string(c.Mode()) != was.Mode || was.Incomplete {
		return false
	}
	capabilities, err := c.Capabilities(ctx)
	if err != nil {
		return false
	}
	state := matchCapabilities(was.Capabilities, capabilities).and(match{asThen: true, asApplied: !was.Unforeseeable})
	for _, recorded := range was.Lookups {
		if state.either() {
			state = state.and(askAgain(ctx, c, committed, recorded))
		}
	}
	return state.either()
}

func askAgain(ctx context.Context, c cluster.Cluster, committed *output.Reader, was lock.Lookup) match {
	asked, err := cluster.Answer(ctx, c, cluster.Ask{Query: was.Query()}, was.Hashed)
	if err != nil {
		return match{}
	}
	own, read := ownObjects(committed, was)
	if !read {
		return match{}
	}
	now := recordLookup(asked, newOwnFiles([]output.File{{Objects: own}}), c.Mode())
	if now.Answer != was.Answer || now.Answer.Opaque {
		return match{}
	}
	kindArrived := now.NoSuchKind == (was.NoSuchKind && !was.OwnKind)
	ownArrived := len(own) == 0 || (now.Expected != "" && allArrived(own, asked, committed.Folder.Lock.DefaultNamespace()))
	return match{
		asThen:    now.Own == was.Own && !now.Own.Opaque && now.NoSuchKind == was.NoSuchKind,
		asApplied: kindArrived && ownArrived && now.Expected == was.Expected,
	}
}

// allArrived reports whether each own object is in the answer once, and has all that its manifest says.
func allArrived(own []*object.Object, asked cluster.Asked, defaultNamespace string) bool {
	manifests, arrived := pipeline.NewManifests(own), 0
	for _, live := range asked.Objects() {
		manifest := manifests.Of(live)
		if manifest == nil {
			continue
		}
		namespace := object.IDOf(live).Namespace
		elsewhere := namespace != "" && namespace != cmp.Or(manifest.Namespace, defaultNamespace)
		if elsewhere || !pipeline.Holds(live, manifest) {
			return false
		}
		arrived++
	}
	return arrived == len(own)
}

// ownObjects gives, in clear, the committed objects that would answer a lookup.
func ownObjects(committed *output.Reader, recorded lock.Lookup) (own []*object.Object, read bool) {
	for _, name := range recorded.OwnFiles {
		if !committed.Folder.Has(name) {
			return nil, false
		}
		file, err := committed.Folder.File(name)
		if err != nil || file == nil {
			return nil, false
		}
		answering, err := committed.Answering(file, recorded.Query())
		if err != nil {
			return nil, false
		}
		own = append(own, answering...)
	}
	return own, true
}
