package drift

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/util/json"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/sops"
)

const (
	dryRunManager = "rendergate"
	maxAttempts   = 3
)

func (c *check) compare(ctx context.Context, s *subject, resource cluster.Resource) (*Result, error) {
	for attempt := 1; ; attempt++ {
		live, err := c.cluster.Get(ctx, resource, s.id.Namespace, s.id.Name)
		if err != nil {
			return nil, err
		}
		if live == nil {
			return c.missing(s, resource)
		}
		if isCreatedOnce(s.source) {
			return &Result{Checked: 1, Ignored: s.omit(nil, "Flux creates it once and leaves it alone")}, nil
		}
		unresolved := s.load(live, c.Keyring)
		result, moved, err := c.compareWith(ctx, s, resource, live)
		if err != nil {
			return nil, err
		}
		// A write between the two requests would show as a difference that never was.
		if moved && len(s.changes) > 0 && attempt < maxAttempts {
			continue
		}
		result.NotCompared = append(unresolved, result.NotCompared...)
		result.Warnings = s.sealingWarnings(live)
		return result, nil
	}
}

// load takes in the live object, and lists the committed values that it cannot be compared on.
func (s *subject) load(live map[string]any, keyring *sops.Keyring) []Omission {
	s.live, s.owners, s.secrets, s.lastApplied = comparedPart(live), readOwners(live), nil, nil
	// A damaged annotation is as good as none.
	_ = json.Unmarshal([]byte(object.Text(live, "metadata", "annotations", cluster.LastApplied)), &s.lastApplied)

	s.committed = comparedPart(s.source.Fields())
	metadata := object.Map(s.committed, "metadata")
	if metadata["namespace"] = s.id.Namespace; s.id.Namespace == "" {
		delete(metadata, "namespace")
	}
	s.resolveBlanks()
	return s.resolvePlaceholders(keyring)
}

func (c *check) compareWith(ctx context.Context, s *subject, resource cluster.Resource, live map[string]any) (result *Result, moved bool, err error) {
	// The server takes longer over one large CRD than over a hundred other
	// objects, and has nothing to add where the text already matches.
	if s.id.IsCRD() {
		if result, differed := c.judge(ctx, s, live, nil); !differed && len(result.NotCompared) == 0 {
			return result, false, nil
		}
	}
	applied, err := c.cluster.DryRun(ctx, resource, s.committed, dryRunManager)
	if err == nil {
		if s.owners == nil {
			// For an untracked object the dry run at least shows how its lists are keyed.
			s.owners = readOwners(applied)
		}
		result, _ = c.judge(ctx, s, live, comparedPart(applied))
		return result, object.Text(applied, "metadata", "resourceVersion") != object.Text(live, "metadata", "resourceVersion"), nil
	}
	if errors.Is(err, cluster.ErrUnreachable) && !errors.Is(err, context.DeadlineExceeded) {
		return nil, false, err
	}

	result, differed := c.judge(ctx, s, live, nil)
	c.findSecrets(s)
	switch why := readRejection(err, s.holdsSecrets()); {
	case why.noDryRun:
		result.ReadOnly = true
	case why.invalid && differed:
		// The drift itself can make the merged object invalid.
		for i := range result.Objects {
			result.Objects[i].Note = why.reason
		}
	case why.immutable:
		result.Objects = []Object{s.changed(why.reason)}
	default:
		result.leaveUnchecked(s, why.reason, err)
	}
	return result, false, nil
}

// judge compares the live object with applied, the answer to a dry run, or with
// its own estimate of that if applied is nil. It also reports whether anything
// differed at all, ignored or not.
func (c *check) judge(ctx context.Context, s *subject, live, applied map[string]any) (result *Result, differed bool) {
	result = &Result{Checked: 1}
	additions := additions{subject: s, result: result, estimated: applied == nil}
	committed := s.committed
	if additions.estimated {
		committed = s.normalized()
		applied = asMap(overlay(committed, s.live, s.owners.root()))
	}
	expected := additions.without(nil, applied, committed, s.lastApplied, s.owners.root())
	expected = inLiveOrder(expected, s.live, s.owners.root())

	s.changes = nil
	for _, field := range s.withReorderings(s.split(diff.Fields(asMap(expected), s.live))) {
		found := change{Field: field, author: s.authorOf(field)}
		if s.isSideEffect(found) {
			continue
		}
		differed = true
		if reason := c.excuse(ctx, s, found); reason != "" {
			result.Ignored = append(result.Ignored, s.omit(field.Path, reason)...)
		} else {
			s.changes = append(s.changes, found)
		}
	}
	if object.Get(live, "metadata", "deletionTimestamp") != nil && mayBeAbsent(s.source) == "" {
		c.findSecrets(s)
		result.Objects = []Object{s.changed("it was deleted, and waits for its finalizers")}
	} else if len(s.changes) > 0 {
		c.findSecrets(s)
		result.Objects = []Object{s.changed("")}
	}
	return result, differed
}

// split breaks up an added or removed map where its keys must be judged one by one.
func (s *subject) split(fields []diff.Field) []diff.Field {
	var parts []diff.Field
	for _, field := range fields {
		last := field.Path[len(field.Path)-1]
		old, live := asMap(field.Old), asMap(field.New)
		byKey := slices.Contains([]string{"metadata", "labels", "annotations", "data", "binaryData"}, last.Key)
		if field.Kind == diff.Changed || len(old)+len(live) == 0 || last.IsItem || (!byKey && !s.ignoresBelow(field.Path)) {
			parts = append(parts, field)
			continue
		}
		children := diff.Fields(old, live)
		for i := range children {
			children[i].Path = slices.Concat(field.Path, children[i].Path)
		}
		parts = append(parts, s.split(children)...)
	}
	return parts
}

// isSideEffect reports whether the server made the difference, by rounding, or by
// filling in or dropping a default when another field changed.
func (s *subject) isSideEffect(c change) bool {
	if parent, key := tail(c.Path); s.builtin && parent == "spec" && key == "serviceAccount" {
		return true // It mirrors serviceAccountName.
	}
	if _, wasList := c.Old.([]any); s.builtin && wasList && isEmpty(c.Old) && c.New == nil {
		return true // An empty list is stored as none.
	}
	if c.Kind == diff.Changed {
		return s.isRounded(c)
	}
	if c.Path[len(c.Path)-1].IsItem || valueAt(s.committed, c.Path) != nil {
		return false
	}
	if c.Kind == diff.Added {
		return s.isDefault(c.Path, c.New) || (c.author == nil && s.isAssigned(c.Path))
	}
	byPlace := slices.ContainsFunc(c.Path, func(step diff.Step) bool { return step.IsItem && step.MatchKey == "" })
	return !byPlace || s.isDefault(c.Path, c.Old)
}

func (s *subject) changed(note string) Object {
	found := Object{ID: s.id, APIVersion: s.source.APIVersion, Change: Changed, Note: note, subject: s}
	for _, c := range s.changes {
		field := Field{Path: c.Path.String(), Change: string(c.Kind), Hidden: s.isSecret(c.Path, c.New)}
		if !field.Hidden {
			var isLong bool
			if field.Diff, isLong = diff.TextDiff(c.Old, c.New); !isLong {
				field.Old, field.New = c.Old, c.New
			}
		}
		if c.author != nil {
			field.Manager, field.Time = c.author.name, c.author.time
		}
		switch {
		case c.author.isGitOps():
			field.Note = "the commit may not be synced yet"
		case c.author == nil && c.Kind == diff.Removed:
			field.Note = "it was removed, or the commit is not synced yet"
		case c.author == nil && isPath(c.Path, "spec", "replicas"):
			field.Note = "it was scaled, and the cluster did not record by whom"
		case c.author == nil && c.Kind == diff.Added && s.isSecretData(c.Path):
			field.Note = "no apply removes a key that was dropped from stringData; remove it from the live Secret"
		case c.Reordered:
			field.Note = "the order changed"
		}
		found.Fields = append(found.Fields, field)
	}
	return found
}
