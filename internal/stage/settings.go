package stage

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"

	"github.com/rendergate/rendergate/internal/drift"
	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/git"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/phrase"
	"github.com/rendergate/rendergate/internal/sealed"
	"github.com/rendergate/rendergate/internal/settings"
)

// This file keeps a stage's settings from going back in time with its source. Where
// `secrets` or `ignore` is not the source's own, the lock names the commit that it is
// from, and it holds until a source contains that commit.

// chooseSettings may replace the secrets and the ignore rules in Source. It sets SettingsFrom.
func (s *Stage) chooseSettings(ctx context.Context) error {
	locked := s.Request.Lock
	switch {
	case s.Request.Options.CurrentSettings:
		return s.takeCurrentSettings(ctx)
	case locked == nil || s.Origin.Commit == "":
		return nil
	}
	if since := locked.SettingsFrom.Ignore; since != "" && !sameRules(s.Source.Ignore, locked.Ignore) {
		order, err := s.orderAgainst(ctx, since, true)
		if err != nil {
			return err
		}
		if order != git.Newer {
			s.Source.Ignore, s.SettingsFrom.Ignore = locked.Ignore, since
		}
	}
	return s.keepLockedSecrets(ctx)
}

func (s *Stage) keepLockedSecrets(ctx context.Context) error {
	locked, written := s.Request.Lock, s.Source.Secrets
	kept := lockedSecrets(locked, written)
	if sameSecrets(s.Source, kept) {
		return nil
	}
	since := cmp.Or(locked.SettingsFrom.Secrets, locked.Source.Commit)
	order, err := s.orderAgainst(ctx, since, locked.SettingsFrom.Secrets != "")
	// A source on another line of history may well be the one that ends plain text.
	endsPlainText := order == git.Apart && kept.Secrets.Policy == settings.Plain && written.Policy != "" && written.Policy != settings.Plain
	if order == git.Newer || endsPlainText || err != nil {
		return err
	}
	if file := s.Source.SecretsFile; file != "" && s.Origin.Commit != locked.Source.Commit {
		s.warnings = append(s.warnings, fmt.Sprintf("the secrets settings of the last promotion stay (policy %s), because %s is not newer than they are at source commit %s; "+
			"--current-settings takes those of the work tree", kept.Secrets.Policy, file, phrase.ShortCommit(s.Origin.Commit)))
	}
	s.takeSecrets(kept)
	s.SettingsFrom.Secrets = since
	return nil
}

func (s *Stage) takeSecrets(from inputs.Source) {
	s.Source.Secrets, s.Source.SecretsFile = from.Secrets, from.SecretsFile
	s.Source.Certificate, s.Source.CertificateFile = from.Certificate, from.CertificateFile
}

// orderAgainst says how the source stands to the commit that a locked setting is from. Newer
// means that the source's own setting counts. overrode is true if the last source's did not.
func (s *Stage) orderAgainst(ctx context.Context, since string, overrode bool) (git.Order, error) {
	request := s.Request
	isLockedCommit := s.Origin.Commit == request.Lock.Source.Commit
	switch {
	case request.Options.Earlier.isRollback(), s.readsCommit() && isLockedCommit && overrode:
		return git.Older, nil
	case since == "" || s.Origin.Commit == since:
		return git.Newer, nil
	case s.readsCommit():
		return request.Pass.Workspace.CompareSources(ctx, request.Target, s.Origin.Commit, since)
	}
	// A work tree is current unless it is shown to be behind. After a squash it is apart from the lock's commit.
	unchanged := maps.Equal(settingsFiles(s.Source.Files), settingsFiles(request.Lock.Source.Files))
	if (unchanged && !overrode) || s.hasEditedSettings(ctx) {
		return git.Newer, nil
	}
	order, err := request.Pass.Workspace.CompareSources(ctx, request.Target, s.Origin.Commit, since)
	if err != nil || (order == git.Apart && !unchanged) {
		return git.Newer, nil //nolint:nilerr // A host that cannot say is no reason to stop.
	}
	return order, nil
}

func settingsFiles(digests map[string]string) map[string]string {
	digests = maps.Clone(digests)
	maps.DeleteFunc(digests, func(name, _ string) bool { return path.Base(name) != settings.FileName })
	return digests
}

func (s *Stage) hasEditedSettings(ctx context.Context) bool {
	checkout, _ := s.workTree()
	if checkout == nil {
		return false
	}
	var paths []string
	for name := range settingsFiles(s.Source.Files) {
		paths = append(paths, path.Join(s.Origin.Root, name))
	}
	dirty, _ := checkout.Dirty(ctx, paths)
	return len(dirty) > 0
}

func (s *Stage) takeCurrentSettings(ctx context.Context) error {
	request := s.Request
	current, err := s.readCurrentSettings(ctx)
	if err != nil {
		return fault.Mark(fault.Options, fmt.Errorf("--current-settings reads the work tree: %w", err))
	}
	here, err := OriginOf(request.Pass.Workspace, request.Target)
	if err != nil {
		return err
	}
	// A setting that the lock has already keeps its commit, or each run would write the lock anew.
	from := lock.SettingsFrom{Secrets: here.Commit, Ignore: here.Commit}
	if locked := request.Lock; locked != nil {
		if sameSecrets(current, lockedSecrets(locked, current.Secrets)) {
			from.Secrets = cmp.Or(locked.SettingsFrom.Secrets, here.Commit)
		}
		if sameRules(current.Ignore, locked.Ignore) {
			from.Ignore = cmp.Or(locked.SettingsFrom.Ignore, here.Commit)
		}
	}
	if !sameSecrets(current, s.Source) {
		s.SettingsFrom.Secrets = from.Secrets
	}
	if !sameRules(current.Ignore, s.Source.Ignore) {
		s.SettingsFrom.Ignore = from.Ignore
	}
	s.takeSecrets(current)
	s.Source.Ignore, s.Source.IgnoreFile = current.Ignore, current.IgnoreFile
	return nil
}

func (s *Stage) readCurrentSettings(ctx context.Context) (inputs.Source, error) {
	target := s.Request.Target
	loaded, err := s.Request.Pass.Loader.Load(ctx, inputs.Request{Root: target.Root, Dir: target.Dir(), Depth: inputs.Settings})
	if err != nil {
		return inputs.Source{}, err
	}
	current := loaded.Source()
	if err := drift.ValidateRules(current.Ignore); err != nil {
		return current, fmt.Errorf("%s: %w", current.IgnoreFile, err)
	}
	return current, nil
}

// lockedSecrets gives the lock's settings as a source would have them. Format 1 has no allow, so it takes written's.
func lockedSecrets(locked *lock.Lock, written settings.Secrets) inputs.Source {
	const where = "the stage's lock"
	kept := inputs.Source{SecretsFile: where}
	kept.Secrets = settings.Secrets{Policy: locked.Secrets.Policy, Recipients: locked.Secrets.Recipients, Allow: locked.Secrets.Allow}
	if locked.Format == 1 {
		kept.Secrets.Allow = written.Allow
	}
	if certificate := string(locked.Secrets.Certificate); certificate != "" {
		kept.Certificate, kept.CertificateFile, kept.Secrets.Certificate = certificate, where, where
	}
	return kept
}

func sameSecrets(one, other inputs.Source) bool {
	policy := cmp.Or(one.Secrets.Policy, settings.Refuse)
	if policy != cmp.Or(other.Secrets.Policy, settings.Refuse) || !slices.Equal(one.Secrets.Allow, other.Secrets.Allow) {
		return false
	}
	sorted := func(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
	if settings.Encrypts(policy) && !slices.Equal(sorted(one.Secrets.Recipients), sorted(other.Secrets.Recipients)) {
		return false
	}
	if policy != settings.Sealed {
		return true
	}
	first, _ := sealed.ParseCertificate(one.Certificate)
	second, _ := sealed.ParseCertificate(other.Certificate)
	return first.PEM() == second.PEM()
}

func sameRules(these, those []settings.IgnoreRule) bool {
	return len(these)+len(those) == 0 || reflect.DeepEqual(these, those)
}

// hasLockedSettings covers what the digests of the source's files do not.
func (s *Stage) hasLockedSettings() bool {
	locked := s.Request.Lock
	if s.SettingsFrom != locked.SettingsFrom {
		return false
	}
	sameAllow := slices.Equal(s.Source.Secrets.Allow, locked.Secrets.Allow)
	return (s.SettingsFrom.Ignore == "" || sameRules(s.Source.Ignore, locked.Ignore)) && (s.SettingsFrom.Secrets == "" || sameAllow)
}
