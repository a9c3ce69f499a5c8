package stage

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"path/filepath"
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
	"github.com/rendergate/rendergate/internal/source"
)

// This file keeps a stage's settings from going back in time with its source. Where
// `secrets` or `ignore` is not the source's own, the lock names the commit that it is
// from, and it holds until a source contains that commit.

// chooseSettings may replace the secrets and the ignore rules in Source. It sets SettingsFrom.
func (s *Stage) chooseSettings(ctx context.Context) error {
	switch {
	case s.Request.Options.CurrentSettings:
		return s.takeCurrentSettings(ctx)
	case s.Request.Lock == nil || s.Origin.Commit == "":
		return nil
	}
	if err := s.keepLockedRules(ctx); err != nil {
		return err
	}
	return s.keepLockedSecrets(ctx)
}

// keepLockedRules keeps only rules that --current-settings brought. Others go with their source.
func (s *Stage) keepLockedRules(ctx context.Context) error {
	locked := s.Request.Lock
	since := locked.SettingsFrom.Ignore
	if since == "" || sameRules(s.Source.Ignore, locked.Ignore) {
		return nil
	}
	stand, err := s.standingTo(ctx, since)
	if stand.isNewer || (stand.atFork != nil && !sameRules(s.Source.Ignore, stand.atFork.Ignore)) {
		return err
	}
	s.Source.Ignore, s.SettingsFrom.Ignore = locked.Ignore, since
	return err
}

func (s *Stage) keepLockedSecrets(ctx context.Context) error {
	locked, flags := s.Request.Lock, s.Request.Options.Secrets
	since := cmp.Or(locked.SettingsFrom.Secrets, locked.Source.Commit)
	// If the source says what it said then, any difference from the lock came from flags.
	saysTheSame := locked.SettingsFrom.Secrets == "" && s.hasLockedSettingsFiles()
	hasFlags := flags.Policy != "" || len(flags.Recipients) > 0 || flags.CertificateFile != ""
	if since == "" || (saysTheSame && (hasFlags || !s.readsCommit)) {
		return nil
	}
	kept := s.lockedSecrets(ctx)
	if sameSecrets(s.Source, kept) {
		return nil
	}
	if saysTheSame && s.Origin.Commit == since {
		s.takeSecrets(kept)
		return nil
	}
	stand, err := s.standingTo(ctx, since)
	if err != nil || stand.mayChangeSecrets(s.Source, kept) {
		return err
	}
	if file := s.Source.SecretsFile; file != "" && s.Origin.Commit != locked.Source.Commit {
		s.warnings = append(s.warnings, fmt.Sprintf("the secrets settings of the last promotion stay (policy %s), because %s at source commit %s is not known to be newer; "+
			"to take the work tree's, promote a commit with --current-settings", kept.Secrets.Policy, file, phrase.ShortCommit(s.Origin.Commit)))
	}
	s.takeSecrets(kept)
	s.SettingsFrom.Secrets = since
	return nil
}

func (s *Stage) takeSecrets(from inputs.Source) {
	s.Source.Secrets, s.Source.SecretsFile = from.Secrets, from.SecretsFile
	s.Source.Certificate, s.Source.CertificateFile = from.Certificate, from.CertificateFile
}

// standing is how the source stands to the commit that a locked setting is from. The zero value is behind it.
type standing struct {
	isNewer bool
	// isApart is true of a named commit on another line of history.
	isApart bool
	// atFork holds the settings where a work tree's history parted from that commit's.
	atFork *inputs.Source
	// isUnknown is true of a work tree that has no history in common with it, as after a squash.
	isUnknown bool
}

func (s *Stage) standingTo(ctx context.Context, since string) (standing, error) {
	w, target := s.Request.Pass.Workspace, s.Request.Target
	if s.Request.Options.Earlier.isRollback() {
		return standing{}, nil
	}
	order, err := w.CompareSources(ctx, target, s.Origin.Commit, since)
	if s.readsCommit {
		isLocked := s.Origin.Commit == s.Request.Lock.Source.Commit
		return standing{isNewer: order == git.Newer && !isLocked, isApart: order == git.Apart && !isLocked}, err
	}
	if order == git.Newer || order == git.Equal {
		return standing{isNewer: true}, nil
	}
	// A host that cannot say is no reason to stop a work tree.
	if fork := w.ForkOfSources(target, s.Origin.Commit, since); fork != "" {
		if atFork, err := s.settingsAt(ctx, fork, s.Origin.Root); err == nil {
			return standing{atFork: &atFork}, nil
		}
	}
	return standing{isUnknown: true}, nil
}

// mayChangeSecrets is false unless something shows that the source's settings are meant to replace the lock's.
func (stand standing) mayChangeSecrets(source, locked inputs.Source) bool {
	written := source.Secrets.Policy
	switch {
	case stand.isNewer:
		return true
	case stand.isApart:
		return locked.Secrets.Policy == settings.Plain && written != "" && written != settings.Plain
	case stand.atFork != nil:
		return !sameSecrets(source, *stand.atFork)
	}
	return stand.isUnknown && (written == "" || settings.Strength(written) >= settings.Strength(locked.Secrets.Policy))
}

func (s *Stage) hasLockedSettingsFiles() bool {
	settingsOnly := func(digests map[string]string) map[string]string {
		digests = maps.Clone(digests)
		maps.DeleteFunc(digests, func(name, _ string) bool {
			return path.Base(name) != settings.FileName && name != s.Source.CertificateFile
		})
		return digests
	}
	return maps.Equal(settingsOnly(s.Source.Files), settingsOnly(s.Request.Lock.Source.Files))
}

func (s *Stage) settingsAt(ctx context.Context, commit, within string) (inputs.Source, error) {
	root, err := s.Request.Pass.Workspace.SourceAt(ctx, s.Request.Target, commit, within)
	if err != nil {
		return inputs.Source{}, err
	}
	return s.settingsIn(ctx, root)
}

func (s *Stage) takeCurrentSettings(ctx context.Context) error {
	request := s.Request
	current, err := s.settingsIn(ctx, request.Target.Root)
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
		if sameSecrets(current, s.lockedSecrets(ctx)) {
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
	s.warnings = append(s.warnings, s.uncommittedSettings(ctx, current, here.Root)...)
	s.takeSecrets(current)
	s.Source.Ignore, s.Source.IgnoreFile = current.Ignore, current.IgnoreFile
	return nil
}

func (s *Stage) settingsIn(ctx context.Context, root source.Root) (inputs.Source, error) {
	dir := filepath.Join(root.Dir(), filepath.FromSlash(s.Request.Target.Names.Path))
	loaded, err := s.Request.Pass.Loader.Load(ctx, inputs.Request{Root: root, Dir: dir, Depth: inputs.Settings})
	if err != nil {
		return inputs.Source{}, err
	}
	read := loaded.Source()
	if err := drift.ValidateRules(read.Ignore); err != nil {
		return read, fmt.Errorf("%s: %w", read.IgnoreFile, err)
	}
	return read, nil
}

// uncommittedSettings warns of settings that the next source will not have.
func (s *Stage) uncommittedSettings(ctx context.Context, current inputs.Source, root string) []string {
	checkout, err := s.Request.Pass.Workspace.SourceCheckout(s.Request.Target)
	if err != nil {
		return nil
	}
	var paths []string
	for _, name := range slices.Sorted(maps.Keys(current.Files)) {
		paths = append(paths, path.Join(root, name))
	}
	dirty, _ := checkout.Dirty(ctx, paths)
	if len(dirty) == 0 {
		return nil
	}
	return []string{phrase.Some(dirty) + " is not committed; commit it, or the next newer source will undo these settings"}
}

// lockedSecrets gives the lock's settings as a source would have them.
func (s *Stage) lockedSecrets(ctx context.Context) inputs.Source {
	const where = "the stage's lock"
	locked, kept := s.Request.Lock, inputs.Source{SecretsFile: where}
	kept.Secrets = settings.Secrets{Policy: locked.Secrets.Policy, Recipients: locked.Secrets.Recipients, Allow: locked.Secrets.Allow}
	if certificate := string(locked.Secrets.Certificate); certificate != "" {
		kept.Certificate, kept.CertificateFile, kept.Secrets.Certificate = certificate, where, where
	}
	// Format 1 has no allow, so it is that of the lock's source. If that cannot be read, nothing is allowed.
	switch {
	case locked.Format > 1:
	case s.hasLockedSettingsFiles():
		kept.Secrets.Allow = s.Source.Secrets.Allow
	case locked.Source.IsCommitted():
		then, _ := s.settingsAt(ctx, locked.Source.Commit, locked.Source.Root)
		kept.Secrets.Allow = then.Secrets.Allow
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
