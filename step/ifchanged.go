package step

import (
	"cmp"
	"context"
	"slices"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/gate"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/output"
	"github.com/rendergate/rendergate/internal/settings"
	"github.com/rendergate/rendergate/internal/settle"
	"github.com/rendergate/rendergate/internal/sops"
)

// isProvenSame reports whether the lock shows that a render would give the
// commit again. Any doubt, and any error, is left to that render.
func (a *against) isProvenSame(ctx context.Context) bool {
	locked := a.lock
	if locked == nil || locked.Edited || locked.Renderer != a.run.renderer || !a.filesAreAsLocked() {
		return false
	}
	if a.loadForFolder(ctx, inputs.Digests, true) != nil || !locked.HasSource(a.source) || len(a.changedOptions(locked)) > 0 {
		return false
	}
	if locked.Cluster.Mode != lock.NoCluster && !a.clusterIsAsLocked(ctx) {
		return false
	}
	a.result.Objects, a.result.Cluster, a.result.Resolved = locked.Objects, locked.Cluster.Mode, locked.Cluster.Resolved
	a.result.UsesCluster = len(locked.Cluster.Lookups) > 0
	return true
}

func (a *against) filesAreAsLocked() bool {
	for name := range a.lock.Files {
		if intact, err := a.folder.IsAsLocked(name); !intact || err != nil {
			return false
		}
	}
	unlisted, err := a.folder.Unlisted()
	return err == nil && len(unlisted) == 0 && a.identityOpensFiles()
}

// identityOpensFiles holds the skip to what a full check needs. Where the lock
// has sealed values, opening it has already shown that.
func (a *against) identityOpensFiles() bool {
	if a.lock.Secrets.Policy != settings.Sops || slices.ContainsFunc(a.lock.Generated, func(value lock.Generated) bool { return value.Sealed != "" }) {
		return true
	}
	recipients, err := sops.ParseRecipients(a.lock.Secrets.Recipients)
	if err != nil {
		return false
	}
	sealed, err := sops.Seal(nil, recipients)
	if err == nil {
		_, err = a.run.keyring.Open(sealed)
	}
	return err == nil
}

func (a *against) clusterIsAsLocked(ctx context.Context) bool {
	was := a.lock.Cluster
	c, err := a.pass.clusterOf(a.task)
	if err != nil || string(c.Mode()) != was.Mode || a.checkLockedCluster(ctx, false) != nil {
		return false
	}
	capabilities, err := c.Capabilities(ctx)
	if err != nil || was.Incomplete {
		return false
	}
	// The render saw the stage's own objects as they were then, and as they are once
	// applied. It never saw a mix of the two.
	asThen, asApplied := gate.MatchCapabilities(was.Capabilities, capabilities)
	asApplied = asApplied && !was.Unforeseeable
	for _, recorded := range was.Lookups {
		then, applied := a.askAgain(ctx, c, recorded)
		if asThen, asApplied = asThen && then, asApplied && applied; !asThen && !asApplied {
			return false
		}
	}
	return asThen || asApplied
}

func (a *against) askAgain(ctx context.Context, c cluster.Cluster, recorded lock.Lookup) (asThen, asApplied bool) {
	asked, err := cluster.Answer(ctx, c, cluster.Ask{Query: recorded.Query()}, recorded.Hashed)
	if err != nil {
		return false, false
	}
	var own []*object.Object
	for _, name := range recorded.OwnFiles {
		objects, read := a.ownObjects(name, recorded)
		if !read {
			return false, false
		}
		own = append(own, objects...)
	}
	now := gate.NewLookup(asked, []output.File{{Objects: own}}, c.Mode())
	if now.Answer != recorded.Answer || now.Answer.Opaque {
		return false, false
	}
	asThen = now.Own == recorded.Own && !now.Own.Opaque && now.NoSuchKind == recorded.NoSuchKind
	asApplied = now.NoSuchKind == (recorded.NoSuchKind && !recorded.OwnKind) && now.Foreseen == recorded.Foreseen &&
		(len(own) == 0 || (now.Foreseen != "" && a.allArrived(own, asked)))
	return asThen, asApplied
}

// allArrived reports whether each own object is in the answer once, and has all that its manifest says.
func (a *against) allArrived(own []*object.Object, asked cluster.Asked) bool {
	arrived := 0
	for _, live := range asked.Objects() {
		manifest := settle.OwnAmong(own, live)
		if manifest == nil {
			continue
		}
		namespace := object.IDOf(live).Namespace
		if !settle.Holds(live, manifest) || (namespace != "" && namespace != cmp.Or(manifest.Namespace, a.lock.DefaultNamespace())) {
			return false
		}
		arrived++
	}
	return arrived == len(own)
}

func (a *against) ownObjects(name string, recorded lock.Lookup) ([]*object.Object, bool) {
	if !a.folder.Has(name) {
		return nil, false
	}
	file, err := a.folder.File(name)
	if err != nil || file == nil {
		return nil, false
	}
	var own []*object.Object
	for _, o := range file.Objects {
		if !recorded.Query().Matches(o.ID) {
			continue
		}
		if sops.IsEncrypted(o) {
			if o, err = a.open(name, o); err != nil {
				return nil, false
			}
		}
		own = append(own, o)
	}
	return own, true
}
