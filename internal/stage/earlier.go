package stage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/git"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/phrase"
	"github.com/rendergate/rendergate/internal/source"
)

// This file chooses the commit that is rendered instead of the work tree.

// Earlier is a promotion whose source a stage takes: a sibling's latest, or one of its own.
type Earlier struct {
	Lock *lock.Lock
	// RollsBackTo is the commit that holds the lock, if it is the stage's own.
	RollsBackTo string
}

func (e *Earlier) isSibling() bool  { return e != nil && e.RollsBackTo == "" }
func (e *Earlier) isRollback() bool { return e != nil && e.RollsBackTo != "" }

// revision is a commit of the source, and why it is meant.
type revision struct {
	name, root string
	// whose completes "the source commit ...".
	whose string
}

// chooseRevision gives the zero revision for the work tree.
func (r Request) chooseRevision() (revision, error) {
	switch earlier := r.Options.Earlier; {
	case r.Options.Source != "":
		here, err := OriginOf(r.Pass.Workspace, r.Target)
		return revision{name: r.Options.Source, root: here.Root, whose: "that --source names"}, err
	case earlier.isSibling():
		return recordedIn(earlier.Lock, "that "+earlier.Lock.Stage+" has"), nil
	case earlier.isRollback():
		return recordedIn(earlier.Lock, "that promotion "+phrase.ShortCommit(earlier.RollsBackTo)+" had"), nil
	case !r.Options.RecordedSource:
		return revision{}, nil
	case r.Lock == nil:
		return revision{}, fault.Errorf(fault.Options, "--recorded-source needs this stage's lock, and %s has none; promote without it first", r.Target.Destination())
	case !r.Lock.Source.IsCommitted():
		return revision{}, fmt.Errorf("%s was promoted from uncommitted changes, so --recorded-source has no commit to render; "+
			"commit the source and promote again", r.Target.Destination())
	}
	return recordedIn(r.Lock, "that the lock records"), nil
}

func recordedIn(locked *lock.Lock, whose string) revision {
	return revision{name: locked.Source.Commit, root: locked.Source.Root, whose: whose}
}

// openSource gives the root to read, and sets Origin if that is a commit's.
func (s *Stage) openSource(ctx context.Context) (source.Root, error) {
	request := s.Request
	chosen, err := request.chooseRevision()
	if chosen.name == "" || err != nil {
		return request.Target.Root, err
	}
	w := request.Pass.Workspace
	root, commit, err := w.CommitAt(ctx, request.Target, chosen.name, chosen.root)
	if err != nil {
		return root, request.cannotGet(chosen, err)
	}
	s.readsCommit, s.revision = true, chosen
	s.Origin = lock.Source{Repo: git.StripCredentials(w.Options.Service.SourceRepo), Commit: commit, Root: chosen.root}
	if request.Options.RecordedSource {
		s.Origin.Repo = request.Lock.Source.Repo
	}
	if !root.Exists(filepath.Join(root.Dir(), filepath.FromSlash(request.Target.Names.Path))) {
		return root, s.explainFailure(root, request.notInCommit())
	}
	return root, nil
}

func (r Request) notInCommit() error {
	if r.Options.Earlier.isRollback() {
		return fmt.Errorf("there is no %s; a rollback cannot go back past a rename, so revert the change in the source and promote", r.Target.Name())
	}
	return fmt.Errorf("there is no %s; check the stage's path, or give --source a commit that has it", r.Target.Name())
}

func (r Request) cannotGet(chosen revision, err error) error {
	switch {
	case r.Options.Source != "":
		return fault.Mark(fault.Options, fmt.Errorf("--source %s: %w", chosen.name, err))
	case r.Options.RecordedSource:
		return fmt.Errorf("cannot get the recorded source commit %s: %w", chosen.name, err)
	}
	return fmt.Errorf("cannot get the source commit %s %s: %w. If it was squashed, promote the commit that replaced it with --source", chosen.name, chosen.whose, err)
}

// explainFailure gives err, unless its cause is that a file of the chosen commit was not to be had.
func (s *Stage) explainFailure(root source.Root, err error) error {
	if !s.readsCommit || root.Failure() == nil {
		return err
	}
	return namesItsCommit{s.Request.cannotGet(s.revision, root.Failure())}
}

// resolvedBy gives the lock whose version ranges and remote bases hold, or nil.
func (r Request) resolvedBy() *lock.Lock {
	switch {
	case r.Options.Earlier != nil && r.Check:
		return r.Lock // The promotion's own gate, whose lock has any range that the earlier one lacked.
	case r.Options.Earlier != nil:
		return r.Options.Earlier.Lock
	case r.Options.RecordedSource:
		return r.Lock
	}
	return nil
}

// namesItsCommit marks an error that Blame has nothing to add to.
type namesItsCommit struct{ error }

func (e namesItsCommit) Unwrap() error { return e.error }

// Blame says which commit an error about the source means, where that is not the work tree.
func (s *Stage) Blame(err error) error {
	kind := fault.KindOf(err)
	if _, named := errors.AsType[namesItsCommit](err); named || err == nil || !s.readsCommit || kind == fault.Options || kind == fault.Temporary || errors.Is(err, context.Canceled) {
		return err
	}
	return fmt.Errorf("at %s: %w", s.commitInWords(), err)
}

// blameSettings says how to get past settings that are not the work tree's.
func (s *Stage) blameSettings(err error) error {
	if (s.readsCommit || s.SettingsFrom.Secrets != "") && !s.Request.Options.CurrentSettings {
		err = fmt.Errorf("%w. These settings are not the work tree's; promote with --current-settings to use those", err)
	}
	return fault.Mark(fault.Options, err)
}

func (s *Stage) commitInWords() string {
	return "the source commit " + phrase.ShortCommit(s.Origin.Commit) + " " + s.revision.whose
}

// checkNoHotfixIsUndone refuses a sibling's source that lacks what the stage has. Beside --source it only warns.
func (s *Stage) checkNoHotfixIsUndone(ctx context.Context) error {
	request := s.Request
	if !request.Options.Earlier.isSibling() || request.Lock == nil || request.Lock.Source.Commit == "" || maps.Equal(request.Lock.Source.Files, s.Source.Files) {
		return nil
	}
	own, sibling := request.Lock.Source, request.Options.Earlier.Lock.Stage
	order, err := request.Pass.Workspace.CompareSources(ctx, request.Target, own.Commit, s.Origin.Commit)
	isContained := order == git.Older || order == git.Equal
	has := fmt.Sprintf("%s has the source commit %s, which is not part of %s", request.Target.Name(), phrase.ShortCommit(own.Commit), s.commitInWords())
	switch {
	case err != nil, isContained && !own.Uncommitted:
		return err
	case request.Options.Source != "" && !isContained:
		s.warnings = append(s.warnings, has+", so any hotfix that was not copied there is undone")
		return nil
	case request.Options.Source != "":
		return nil
	case own.Uncommitted:
		return fault.Errorf(fault.Refused, "%s was promoted from uncommitted changes, which --from would undo, as it would a hotfix. "+
			"Commit them, and promote %s with --source set to that commit. If they may go, add --source %s", request.Target.Name(), sibling, phrase.ShortCommit(s.Origin.Commit))
	}
	return fault.Errorf(fault.Refused, "%s, so --from would undo it, as it would a hotfix. Merge it, and promote %s with --source set to the merge's id. "+
		"If it was cherry-picked or squashed, add --source with a commit that has it. To let it go, add --source %s", has, sibling, phrase.ShortCommit(s.Origin.Commit))
}

// rollbackWarnings tell of the secret sets that the earlier promotion had, and that the stage has no more.
func (s *Stage) rollbackWarnings() []string {
	earlier := s.Request.Options.Earlier
	if !earlier.isRollback() {
		return nil
	}
	gone := slices.DeleteFunc(earlier.Lock.CarriedNames(), func(name string) bool { return slices.Contains(s.Carried.Names(), name) })
	if len(gone) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("promotion %s also had %s, which is secret and so is not brought back; to give it, promote with --source %s",
		phrase.ShortCommit(earlier.RollsBackTo), phrase.Some(gone), phrase.ShortCommit(s.Origin.Commit))}
}

// siblingWarnings tell what the stage does not get by taking its sibling's source.
func (s *Stage) siblingWarnings(ctx context.Context) []string {
	request := s.Request
	if !request.Options.Earlier.isSibling() {
		return nil
	}
	sibling := request.Options.Earlier.Lock
	var warnings []string
	if changed := s.changedInOwnFolder(ctx); len(changed) > 0 && request.Options.Source == "" {
		warnings = append(warnings, fmt.Sprintf("%s changed after %s, so this promotion does not have that edit; add --source to take a later commit",
			phrase.Some(changed), s.commitInWords()))
	}
	for _, chart := range s.Source.Charts {
		at := slices.IndexFunc(sibling.Charts, func(theirs inputs.Chart) bool { return theirs.Release == chart.Release })
		if at >= 0 && sibling.Charts[at].Version != chart.Version {
			warnings = append(warnings, fmt.Sprintf("release %s gets version %s, and %s has %s; pass --chart-version if they are meant to agree",
				chart.Release, chart.Version, sibling.Stage, sibling.Charts[at].Version))
		}
	}
	return warnings
}

// changedInOwnFolder gives none where there is no work tree to compare with.
func (s *Stage) changedInOwnFolder(ctx context.Context) []string {
	folder := path.Join(cmp.Or(s.Origin.Root, "."), s.Request.Target.Names.Path)
	changed, _ := s.Request.Pass.Workspace.ChangedIn(ctx, s.Request.Target, s.revision.name, folder)
	return changed
}
