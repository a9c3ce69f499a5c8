package gate

import (
	"context"
	"fmt"
	"slices"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/pipeline"
	"github.com/rendergate/rendergate/internal/rendering"
)

// answer is a lookup that could explain a difference.
type answer struct {
	Cause
	ask cluster.Ask
	// certain is false where nothing shows that the answer changed, but nothing rules it out.
	certain bool
	// assigned holds what the server added to the stage's own objects.
	assigned []any
}

func (x *explainer) compareCluster(ctx context.Context) error {
	if x.fresh.Cluster == nil || x.lock.Cluster.Mode == lock.NoCluster {
		return nil
	}
	mode := x.fresh.Cluster.Mode()
	if string(mode) != x.lock.Cluster.Mode {
		x.general = append(x.general, Cause{Kind: causeCluster, Message: fmt.Sprintf("the cluster mode is %s now, and was %s for the promotion", mode, x.lock.Cluster.Mode)})
		return nil
	}
	capabilities, err := x.fresh.Cluster.Capabilities(ctx)
	if err != nil {
		return err
	}
	for _, change := range capabilityChanges(x.lock.Cluster.Capabilities, capabilities) {
		x.capability = append(x.capability, Cause{Kind: causeCluster, Subject: "capabilities", Message: change})
	}
	own, recorded := newOwnFiles(x.inClear), slices.SortedStableFunc(slices.Values(x.lock.Cluster.Lookups), lock.Lookup.Compare)
	for _, asked := range x.fresh.Asked {
		now := recordLookup(asked, own, mode)
		if at, wasAsked := slices.BinarySearchFunc(recorded, now, lock.Lookup.Compare); wasAsked {
			x.compareAnswer(asked, own, recorded[at], now)
		}
	}
	return nil
}

func (x *explainer) compareAnswer(asked cluster.Asked, own ownFiles, was, now lock.Lookup) {
	subject := asked.Query.Subject()
	add := func(kind, message string, certain bool, assigned []any) {
		x.answers = append(x.answers, answer{
			Cause: Cause{Kind: kind, Subject: subject, Template: asked.Template, Message: message},
			ask:   asked.Ask, certain: certain, assigned: assigned,
		})
	}
	asCommitted, assigned := ownState(asked, own)
	switch {
	case asked.Hashed && was.Answer != now.Answer:
		add(causeCluster, x.hashedChange(asked), true, nil)
	case was.NoSuchKind && !now.NoSuchKind && !was.OwnKind:
		add(causeCluster, "the cluster now serves "+asked.APIVersion+"/"+asked.Kind, true, nil)
	case !was.NoSuchKind && now.NoSuchKind:
		add(causeCluster, "the cluster no longer serves "+asked.APIVersion+"/"+asked.Kind, true, nil)
	case !was.Answer.SameContent(now.Answer):
		add(causeCluster, subject+how(asked, was.Answer, now.Answer), true, nil)
	case !asCommitted && (!was.Own.SameContent(now.Own) || now.Own.Opaque):
		add(causeCluster, subject+" changed in the cluster", true, nil)
	case was.Own != (lock.Fingerprint{}) && now.Own == (lock.Fingerprint{}):
		add(causeCluster, subject+how(asked, was.Own, now.Own), true, nil)
	case now.Own != (lock.Fingerprint{}) && was.Own != now.Own:
		add(causeServerAssigned, "the server assigned this value when "+subject+" was applied, which no render can foresee", false, assigned)
	case now.Answer.Opaque || was.Answer != now.Answer:
		add(causeCluster, subject+" changed in the cluster", false, nil)
	}
}

func how(asked cluster.Asked, was, now lock.Fingerprint) string {
	switch {
	case asked.Name != "" && was == (lock.Fingerprint{}):
		return " was created in the cluster"
	case asked.Name != "" && now == (lock.Fingerprint{}):
		return " was deleted from the cluster"
	default:
		return " changed in the cluster"
	}
}

func (x *explainer) hashedChange(asked cluster.Asked) string {
	wanted := object.NewID(asked.APIVersion, asked.Kind, asked.Namespace, asked.Name)
	for _, resolved := range x.fresh.Resolved {
		if resolved.Wanted == wanted {
			return fmt.Sprintf("the newest %s-<hash> in the cluster is now %s", wanted, resolved.Name)
		}
	}
	return fmt.Sprintf("the cluster no longer has a %s-<hash>", wanted)
}

// ownState reports whether the stage's own objects in an answer are as they were
// committed, and gives the values that they have besides.
func ownState(asked cluster.Asked, files ownFiles) (asCommitted bool, assigned []any) {
	manifests := pipeline.NewManifests(files.Answering(asked.Query))
	for _, live := range asked.Objects() {
		manifest := manifests.Of(live)
		if manifest == nil {
			continue
		}
		if !pipeline.Holds(live, manifest) {
			return false, nil
		}
		for _, field := range diff.Fields(manifest.Fields(), live) {
			if field.Kind == diff.Added && !field.Path.HasPrefix("metadata", "managedFields") && !field.Path.HasPrefix("metadata", "generation") {
				diff.LeavesAt(nil, field.New, func(_ diff.Path, value any) { assigned = append(assigned, value) })
			}
		}
	}
	return true, assigned
}

// clusterCauses prefers the answers closest to the object: those to its own
// template, then to its release, then any. What is only possible, or only far
// off, counts when nothing else explains the difference.
func (x *explainer) clusterCauses(change diff.Change, origin rendering.Origin, unexplained bool) []Cause {
	ownTemplate := func(a answer) bool {
		return (a.ask.Release == origin.Release && (a.ask.Template == origin.Template || a.ask.Values)) || a.ask.Template == change.ID.String()
	}
	ownRelease := func(a answer) bool { return origin.Release == "" || a.ask.Release == origin.Release }
	likely := func(a answer) bool { return a.certain || showsAssigned(change, a.assigned) }
	tiers := []func(answer) bool{
		func(a answer) bool { return likely(a) && ownTemplate(a) },
		func(a answer) bool { return likely(a) && ownRelease(a) },
	}
	if unexplained && len(x.capability) == 0 {
		tiers = append(tiers, likely,
			func(a answer) bool { return a.Kind == causeCluster && ownTemplate(a) }, ownTemplate,
			func(a answer) bool { return a.Kind == causeCluster }, func(answer) bool { return true })
	}
	for _, tier := range tiers {
		var causes []Cause
		for _, a := range x.answers {
			if tier(a) && !slices.ContainsFunc(causes, func(c Cause) bool { return c.Message == a.Message }) {
				causes = append(causes, a.Cause)
			}
		}
		if causes != nil {
			return append(causes, x.capability...)
		}
	}
	return x.capability
}

func showsAssigned(change diff.Change, assigned []any) (shows bool) {
	for _, field := range change.Fields {
		diff.LeavesAt(nil, field.New, func(_ diff.Path, value any) {
			if text, _ := value.(string); text != "" && text != change.ID.Namespace && slices.Contains(assigned, any(text)) {
				shows = true
			}
		})
	}
	return shows
}
