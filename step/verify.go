package step

import (
	"context"
	"fmt"
	"slices"

	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/gate"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/ledger"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/output"
	"github.com/rendergate/rendergate/internal/secrets"
	"github.com/rendergate/rendergate/internal/settle"
)

// Verify compares a fresh render of each stage with its commit, and writes nothing.
func Verify(ctx context.Context, config Config) *Result {
	return perform(commandVerify, config, func(r *run, tasks []*task) error {
		p := r.newPass()
		each(ctx, r, tasks, func(ctx context.Context, t *task) (struct{}, error) { return struct{}{}, t.verifyTip(ctx, p) })
		return nil
	})
}

func (t *task) verifyTip(ctx context.Context, p *pass) error {
	folder, err := t.openCommitted(ctx)
	if err != nil {
		return err
	}
	if locked := folder.Lock; locked != nil && locked.Stage != t.names.Path {
		return fmt.Errorf("%s holds stage %s, not %s; check --out and --root", t.shownOut(), locked.Stage, t.names.Path)
	}
	if t.run.Drift {
		// First, so that with Wait the render sees the cluster after its sync.
		if _, err := t.checkDrift(ctx, folder); err != nil {
			return err
		}
	}
	if err := t.verify(ctx, p, folder); err != nil {
		return err
	}
	return t.judgeDrift()
}

// verify is the gate, for a branch's tip or for a commit that is yet to be published.
func (t *task) verify(ctx context.Context, p *pass, folder *output.Folder) error {
	s, err := t.newStage(ctx, p, folder.Lock, true)
	if err != nil {
		return err
	}
	a := s.against(folder)
	s.startDiscovery(ctx)
	s.warnOfExpiry(s.contents.Generated)
	if t.run.IfChanged && t.run.command == commandVerify && a.isProvenSame(ctx) {
		t.result.Verdict, t.result.Skipped = Same, true
		return nil
	}
	if err := s.loadForFolder(ctx, inputs.Whole, true); err != nil {
		return err
	}
	if err := s.checkLockedCluster(ctx, false); err != nil {
		return err
	}
	request := a.ledgerRequest(func(result *settle.Result) (bool, error) {
		found, err := a.findDifferences(result, materialIn(a.folder))
		return found.none(), err
	})
	request.Throwaway = true
	outcome, err := ledger.Produce(ctx, request)
	if err != nil {
		return err
	}
	s.note(outcome.Inputs, outcome.Result)
	s.warnOfRepublished()
	if t.result.Verdict = Same; outcome.Trace == nil {
		if folder.Lock == nil {
			t.warn(t.shownOut() + " has no lock, so generated values cannot be replayed; restore it, or promote with --adopt")
		}
		return nil
	}
	return a.explain(ctx, outcome)
}

// differences are all that keeps a folder from being what a render gives.
type differences struct {
	changes []diff.Change
	notes   map[object.ID]string
	broken  []*output.File
}

func (d differences) none() bool { return len(d.changes)+len(d.broken) == 0 }

func (a *against) findDifferences(result *settle.Result, material []string) (found differences, err error) {
	objects, err := a.objectsInClear(result)
	if err != nil {
		return found, err
	}
	if found.notes, err = a.protectionNotes(result.Output, material); err != nil {
		return found, err
	}
	found.changes = withNotes(diff.Objects(objects, result.Objects), found.notes)
	files, err := a.files(result.Output)
	found.broken = slices.DeleteFunc(files, func(file *output.File) bool { return file.Problem == "" })
	return found, err
}

func (a *against) describer(outcome *ledger.Outcome) (*describer, error) {
	d := &describer{material: materialIn(a.folder)}
	d.add(outcome.Trace, secrets.Known(outcome.Inputs, outcome.Asked))
	if a.lock != nil && !a.lock.Edited {
		return d, nil
	}
	objects, err := a.objectsInClear(outcome.Result)
	d.distrust(objects)
	return d, err
}

func (a *against) explain(ctx context.Context, outcome *ledger.Outcome) error {
	found, err := a.findDifferences(outcome.Result, outcome.Trace.Fields())
	if err != nil || found.none() {
		return err
	}
	explainer, err := a.explainer(ctx, outcome)
	if err != nil {
		return err
	}
	d, err := a.describer(outcome)
	if err != nil {
		return err
	}
	described := d.changes(found.changes, found.notes)
	for i, change := range found.changes {
		for _, why := range explainer.For(change) {
			described[i].Causes = append(described[i].Causes, Cause(why))
		}
	}
	for _, file := range found.broken {
		change, how := diff.Removed, "added"
		if a.folder.Lists(file.Name) {
			change, how = diff.Changed, "edited"
		}
		described = append(described, ObjectChange{
			Kind: "File", Name: a.folder.Name(file.Name), Change: string(change), Note: "it " + file.Problem,
			Causes: []Cause{Cause(explainer.Edit(file.Name, how))},
		})
	}
	if outcome.Refusal != nil {
		a.warn("promote will stop, because " + a.rotationError(outcome.Refusal).Error())
	}
	a.result.Verdict, a.result.Changed, a.result.Differences = Differs, true, described
	a.result.Fix, err = a.fix(outcome)
	return err
}

func (a *against) explainer(ctx context.Context, outcome *ledger.Outcome) (*gate.Explainer, error) {
	evidence := gate.Evidence{Folder: a.folder, Source: a.source, Renderer: a.run.renderer, Fresh: outcome.Result, Unrecorded: map[object.ID]bool{}}
	var err error
	if evidence.Files, err = a.files(outcome.Output); err != nil {
		return nil, err
	}
	if evidence.InClear, err = a.inClear(outcome.Output); err != nil {
		return nil, err
	}
	layoutName := a.layout
	if a.lock != nil {
		layoutName, evidence.Options = a.lock.Layout, a.changedOptions(a.lock)
	}
	if evidence.FreshFiles, err = output.Files(layoutName, outcome.Objects); err != nil {
		return nil, err
	}
	if outcome.Cluster != nil {
		if evidence.Capabilities, err = outcome.Cluster.Capabilities(ctx); err != nil {
			return nil, err
		}
	}
	for id, reach := range outcome.Trace.Reach {
		for _, move := range reach.Moves {
			if outcome.Inputs.Tape.IsNew(id) && !move.Checksum {
				evidence.Unrecorded[move.Object] = true
			}
		}
	}
	return gate.New(evidence), nil
}

func (s *stage) changedOptions(locked *lock.Lock) []string {
	options := inputs.Changed(s.contents.Carried, s.request.Carried)
	if s.run.Carried == dropCarried && len(inputs.LeftOut(s.contents.Carried, s.request.Carried)) > 0 {
		options = append(options, "--carried drop")
	}
	if s.request.Namespace != locked.Namespace {
		options = append(options, "--namespace "+s.request.Namespace)
	}
	if s.policy.Name != locked.Secrets.Policy || !slices.Equal(s.policy.Recipients.Strings(), locked.Secrets.Recipients) {
		options = append(options, "the secrets policy or its recipients")
	}
	return options
}

func (s *stage) warnOfRepublished() {
	if s.lock == nil {
		return
	}
	for _, chart := range s.source.Charts {
		for _, now := range chart.Pulled {
			if slices.ContainsFunc(s.lock.Pins(), func(was inputs.Pulled) bool { return gate.IsRepublished(was, now) }) {
				s.warn(fmt.Sprintf("chart %s %s was republished in %s: its content is not what was promoted", now.Name, now.Version, now.Repo))
			}
		}
	}
}
