// Package stage loads one stage as its flags and its lock say, and renders it.
package stage

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/rendergate/rendergate/internal/drift"
	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/output"
	"github.com/rendergate/rendergate/internal/pipeline"
	"github.com/rendergate/rendergate/internal/secrets"
	"github.com/rendergate/rendergate/internal/settings"
	"github.com/rendergate/rendergate/internal/workspace"
	"github.com/rendergate/rendergate/kustomize"
)

// Options are the options of a run that shape each stage's render.
type Options struct {
	Layout    string
	Namespace string
	Carried   inputs.Carried
	// KeepOrDrop is --carried.
	KeepOrDrop string
	// OneOfSeveral is true if the run has other stages, for which Carried may be meant. With Partial, some are not at hand, as in a shard.
	OneOfSeveral, Partial bool
	Strict                bool

	// These choose a commit to render instead of the work tree. Source, a revision, wins over Earlier's.
	RecordedSource  bool
	Source          string
	Earlier         *Earlier
	CurrentSettings bool

	Adopt      bool
	NewCluster bool
	Regenerate []string

	Secrets secrets.Choice
	// DefaultPolicy and WeakestPolicy are a server's. Both may be empty.
	DefaultPolicy, WeakestPolicy string

	// Renderer describes this program, with its default Helm.
	Renderer lock.Renderer
}

// Request names what to load.
type Request struct {
	Pass    *workspace.Pass
	Target  fleet.Target
	Options Options
	// Location is where the folder is committed. It is zero if there is no history to look into.
	Location workspace.Location
	// Lock is nil unless the folder has one of this stage.
	Lock *lock.Lock
	// Check is true if the render is only compared. The lock then supplies whatever the flags leave out.
	Check bool
	Depth inputs.Depth
}

// Stage is a loaded stage. It is for one goroutine.
type Stage struct {
	Request Request
	// Locked holds the lock's values in clear.
	Locked lock.Contents

	// These are what the flags and the lock come to.
	Layout    string
	Namespace string
	Carried   inputs.Carried
	Policy    secrets.Policy

	Source inputs.Source
	// Origin is the commit that the source is at. Its lists of files are unset.
	Origin lock.Source
	// Cluster is the one in the lock, if that was checked.
	Cluster workspace.Identity

	// SettingsFrom and Beneath are for the next lock.
	SettingsFrom lock.SettingsFrom
	Beneath      map[string]string

	loaded  *kustomize.Stage
	loading inputs.Request
	// onlyShown is true if nothing will be compared or written.
	onlyShown bool
	// readsCommit is false for the work tree. revision then says which commit is read.
	readsCommit      bool
	revision         revision
	warnings, doubts []string
	// passedOver are the run's flags that match nothing here, and may do so in another stage.
	passedOver []inputs.Unmatched
}

// Load reads a stage that is to be compared with a folder, or written to one.
// Beside an error it gives a Stage whose Summary has what was found out.
func Load(ctx context.Context, request Request) (*Stage, error) {
	s := &Stage{Request: request}
	if err := s.chooseInputs(ctx); err != nil {
		return s, err
	}
	s.startDiscovery(ctx)
	if err := s.readSource(ctx); err != nil {
		return s, err
	}
	var err error
	if !s.readsCommit {
		if s.Origin, err = OriginOf(request.Pass.Workspace, request.Target); err != nil {
			return s, err
		}
	}
	if err := s.chooseSettings(ctx); err != nil {
		return s, err
	}
	if s.Policy, err = s.choosePolicy(); err != nil {
		return s, s.blameSettings(err)
	}
	s.Policy.Identities = request.Pass.Workspace.Keyring
	if err := s.checkCertificate(); err != nil {
		return s, s.blameSettings(err)
	}
	// Before the render, which the wrong cluster could make fail in some less helpful way.
	if s.Cluster, err = s.checkLockedCluster(ctx); err != nil || request.Check {
		return s, err
	}
	if err := s.checkNoHotfixIsUndone(ctx); err != nil {
		return s, namesItsCommit{err}
	}
	s.warnings = append(s.warnings, s.siblingWarnings(ctx)...)
	s.warnings = append(s.warnings, s.rollbackWarnings()...)
	s.Origin.Uncommitted, err = s.IsUncommitted(ctx)
	return s, err
}

// LoadAlone reads a stage that has no folder, and so no lock and no policy.
func LoadAlone(ctx context.Context, pass *workspace.Pass, target fleet.Target, options Options, loading inputs.Request) (*Stage, error) {
	s := &Stage{Request: Request{Pass: pass, Target: target, Options: options}, Namespace: loading.Namespace, Carried: loading.Carried, loading: loading}
	return s, s.readSource(ctx)
}

// followsLock is true where the lock, not only the flags, says how to render.
func (r Request) followsLock() bool { return r.Lock != nil && (r.Check || r.Options.RecordedSource) }

func (s *Stage) chooseInputs(ctx context.Context) error {
	options, locked := s.Request.Options, s.Request.Lock
	root, err := s.openSource(ctx)
	if err != nil {
		return err
	}
	if s.Locked, err = s.openLock(); err != nil {
		return err
	}
	if s.Carried, err = s.Request.chooseCarried(s.Locked); err != nil {
		return err
	}
	s.Layout, s.Namespace = options.Layout, options.Namespace
	if locked != nil {
		s.Layout, s.Namespace = cmp.Or(s.Layout, locked.Layout), cmp.Or(s.Namespace, locked.Namespace)
	}
	s.Layout = cmp.Or(s.Layout, output.Kargo)

	dir := filepath.Join(root.Dir(), filepath.FromSlash(s.Request.Target.Names.Path))
	s.loading = inputs.Request{Root: root, Dir: dir, Namespace: s.Namespace, Carried: s.Carried, Depth: s.Request.Depth}
	if s.Request.followsLock() {
		s.loading.Pins = locked.Pins()
	}
	if resolved := s.Request.resolvedBy(); resolved != nil {
		s.loading.Pins, s.loading.RemotePins = resolved.Pins(), resolved.Source.Remotes
	}
	return nil
}

func (s *Stage) readSource(ctx context.Context) error {
	var err error
	if s.loaded, err = s.Request.Pass.Loader.Load(ctx, s.loading); err != nil {
		return s.explainFailure(s.loading.Root, err)
	}
	s.Source = s.loaded.Source()
	if err := drift.ValidateRules(s.Source.Ignore); err != nil {
		return fmt.Errorf("%s: %w", s.Source.IgnoreFile, err)
	}
	return s.dropUnmatched()
}

func (s *Stage) choosePolicy() (secrets.Policy, error) {
	options := s.Request.Options
	fallback := secrets.Choice{Policy: options.DefaultPolicy}
	if s.Request.followsLock() {
		locked := s.Request.Lock.Secrets
		fallback = secrets.Choice{Policy: locked.Policy, Recipients: locked.Recipients, Certificate: string(locked.Certificate)}
	}
	flags, bound := options.Secrets, s.Request.policyBound()
	if s.Request.Check && settings.Encrypts(bound) && len(flags.Recipients) == 0 {
		flags.Recipients, flags.Certificate = fallback.Recipients, fallback.Certificate // Such a server chose them, whatever the source says.
	}
	return secrets.Decide(s.Source, flags, fallback, bound)
}

// policyBound gives a server's weakest policy. It bounds what is written, so a check
// applies it only to a folder that a server wrote within it.
func (r Request) policyBound() string {
	weakest := r.Options.WeakestPolicy
	wasBound := r.Lock != nil && r.Lock.Source.Repo != "" && settings.Strength(r.Lock.Secrets.Policy) >= settings.Strength(weakest)
	if r.Check && !wasBound {
		return ""
	}
	return weakest
}

// ChangedOptions names what was asked for now that the lock does not have.
func (s *Stage) ChangedOptions() []string {
	locked := s.Request.Lock
	options := inputs.Changed(s.Locked.Carried, s.Carried)
	if len(inputs.LeftOut(s.Locked.Carried, s.Carried)) > 0 {
		options = append(options, "--carried drop")
	}
	if s.Namespace != locked.Namespace {
		options = append(options, "--namespace "+s.Namespace)
	}
	if s.Policy.Name != locked.Secrets.Policy || !slices.Equal(s.Policy.Recipients.Strings(), locked.Secrets.Recipients) {
		options = append(options, "the secrets policy or its recipients")
	} else if s.Policy.Certificate.PEM() != string(locked.Secrets.Certificate) {
		options = append(options, "the sealing certificate")
	}
	return options
}

// HasLockedSource reports whether the lock was made from exactly these files, charts and options.
func (s *Stage) HasLockedSource() bool {
	locked := s.Request.Lock
	return locked != nil && !locked.Edited && locked.HasSource(s.Source) && len(s.ChangedOptions()) == 0 && s.hasLockedSettings()
}

// SecretSettings lists values of the stage's charts that seem to name a Secret made elsewhere.
func (s *Stage) SecretSettings() []string { return s.loaded.SecretSettings() }

// PatchTargets maps each object that the stage renames to the ID that its patches must use.
func (s *Stage) PatchTargets(ctx context.Context, fresh *pipeline.Render) (map[object.ID]object.ID, error) {
	return s.loaded.PatchTargets(ctx, fresh.Environment, fresh.Output)
}
