package step

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/drift"
	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/secrets"
	"github.com/rendergate/rendergate/internal/settle"
	"github.com/rendergate/rendergate/kustomize"
)

// stage is a task's source, loaded with what its lock and the flags say.
type stage struct {
	*task
	pass    *pass
	request inputs.Request
	loaded  *kustomize.Stage
	source  inputs.Source
	origin  lock.Source

	// lock is nil unless the folder has one of this stage.
	lock     *lock.Lock
	contents lock.Contents
	layout   string
	policy   secrets.Policy
}

// newStage decides what to render, and loads nothing. For a check, as opposed to
// a write, the lock supplies whatever the flags leave out.
func (t *task) newStage(ctx context.Context, p *pass, locked *lock.Lock, check bool) (*stage, error) {
	r := t.run
	s := &stage{task: t, pass: p, lock: locked, layout: r.Layout}
	s.request = inputs.Request{Root: t.root, Dir: t.dir(), Namespace: r.Namespace, Carried: r.carried}
	if r.RecordedSource {
		if err := s.useRecordedSource(ctx); err != nil {
			return nil, err
		}
	}
	if locked == nil {
		return s, nil
	}
	var err error
	if s.contents, err = locked.Open(r.keyring); err != nil {
		return nil, err
	}
	s.layout, s.request.Namespace = cmp.Or(r.Layout, locked.Layout), cmp.Or(r.Namespace, locked.Namespace)
	if check = check || r.RecordedSource; check {
		s.request.Pins = locked.Pins()
	}
	leftOut := inputs.LeftOut(s.contents.Carried, r.carried)
	switch {
	case r.Carried == dropCarried:
	case r.Carried == keepCarried || check:
		s.request.Carried = inputs.Over(s.contents.Carried, r.carried)
	case len(leftOut) > 0:
		return nil, fmt.Errorf("the last promotion to %s carried %s, and this one does not; pass it again, add --carried keep to reuse it, or add --carried drop to go without",
			t.shownOut(), strings.Join(leftOut, ", "))
	}
	return s, nil
}

func (s *stage) useRecordedSource(ctx context.Context) error {
	switch {
	case s.lock == nil:
		return fmt.Errorf("--recorded-source needs this stage's lock, and %s has none; promote without it first", s.shownOut())
	case s.lock.Source.Commit == "" || s.lock.Source.Uncommitted:
		return fmt.Errorf("%s was promoted from uncommitted changes, so --recorded-source has no commit to render; commit the source and promote again", s.shownOut())
	}
	root, _, err := s.exportSource(ctx, s.lock.Source.Commit, s.lock.Source.Root)
	if err != nil {
		return fmt.Errorf("cannot get the recorded source commit %s: %w", s.lock.Source.Commit, err)
	}
	s.origin = s.lock.Source
	s.request.Root, s.request.Dir = root, filepath.Join(root.Dir(), filepath.FromSlash(s.names.Path))
	s.request.RemotePins = s.lock.Source.Remotes
	return nil
}

func (s *stage) load(ctx context.Context, depth inputs.Depth) error {
	request := s.request
	request.Depth = depth
	var err error
	if s.loaded, err = s.pass.loader.Load(ctx, request); err != nil {
		return err
	}
	s.source = s.loaded.Source()
	if err := drift.ValidateRules(s.source.Ignore); err != nil {
		return fmt.Errorf("%s: %w", s.source.IgnoreFile, err)
	}
	s.warn(s.source.Warnings...)
	s.result.Charts = chartResults(s.source.Charts)
	return nil
}

func chartResults(charts []inputs.Chart) []ChartResult {
	var results []ChartResult
	for _, chart := range charts {
		results = append(results, ChartResult{Release: chart.Release, Chart: chart.Name, Version: chart.Version})
	}
	return results
}

// loadForFolder is load, plus what comparing with a folder or writing one needs.
func (s *stage) loadForFolder(ctx context.Context, depth inputs.Depth, check bool) error {
	r := s.run
	err := s.load(ctx, depth)
	if err == nil && !r.RecordedSource {
		s.origin, err = s.provenance()
	}
	if err != nil {
		return err
	}
	s.result.SourceCommit = s.origin.Commit
	var fallback secrets.Choice
	if s.lock != nil && (check || r.RecordedSource) {
		fallback = secrets.Choice{Policy: s.lock.Secrets.Policy, Recipients: s.lock.Secrets.Recipients}
	}
	flags := secrets.Choice{Policy: r.Secrets, Recipients: r.AgeRecipient}
	weakest := r.service.WeakestSecrets
	if r.Service != nil && r.Secrets == "" {
		// A server's policy is its default too, and its recipients come with every job.
		fallback.Policy = cmp.Or(fallback.Policy, weakest)
	}
	if check && r.command != commandPromote {
		weakest = "" // Nothing is written.
	}
	s.policy, err = secrets.Decide(s.source, flags, fallback, weakest)
	return err
}

// startDiscovery connects while the charts load. Whoever needs the answer gets it, or its error.
func (s *stage) startDiscovery(ctx context.Context) {
	if s.lock == nil || s.lock.Cluster.Mode != string(cluster.ModeLive) {
		return
	}
	if c, err := s.pass.clusterOf(s.task); err == nil {
		go func() { _, _ = c.Capabilities(ctx) }()
	}
}

// checkLockedCluster runs before the render where it can, since the wrong cluster
// could make that fail in some less helpful way.
func (s *stage) checkLockedCluster(ctx context.Context, writes bool) error {
	if s.lock == nil || s.lock.Cluster.Mode == lock.NoCluster {
		return nil
	}
	c, err := s.pass.clusterOf(s.task)
	if err != nil && len(s.source.Charts) == 0 && errors.Is(err, cluster.ErrNoCluster) {
		return nil // It may no longer need one.
	}
	if err == nil {
		_, err = s.checkCluster(ctx, c, s.lock, writes)
	}
	return err
}

func (s *stage) inputs() settle.Inputs {
	return settle.Inputs{
		Stage: s.loaded, Namespace: s.request.Namespace, Sets: s.request.Carried.Sets,
		Cluster: func() (cluster.Cluster, error) { return s.pass.clusterOf(s.task) },
	}
}

// renderAlone renders with no lock and no commit to respect.
func (s *stage) renderAlone(ctx context.Context, tape *generated.Tape) (settle.Inputs, *settle.Result, error) {
	in := s.inputs()
	in.Tape = tape
	result, err := settle.Run(ctx, in)
	if err != nil {
		return in, nil, secrets.Explain(ctx, in, result.Asked, err)
	}
	return in, result, nil
}

// note puts what a render shows into the result.
func (s *stage) note(in settle.Inputs, result *settle.Result) {
	known := secrets.Known(in, result.Asked)
	for _, warning := range result.Warnings {
		s.warn(known.Redact(warning))
	}
	s.result.Objects, s.result.Cluster, s.result.UsesCluster = len(result.Objects), modeOf(result), len(result.Asked) > 0
	s.result.Resolved, s.result.Unanswered = resolvedNames(result), nil
	if s.result.Cluster != string(cluster.ModeOffline) {
		return
	}
	for _, asked := range result.Asked {
		if line := asked.Query.Subject() + ", read by " + asked.Template; !slices.Contains(s.result.Unanswered, line) {
			s.result.Unanswered = append(s.result.Unanswered, line)
		}
		if asked.Values {
			s.warn(fmt.Sprintf("%s takes values from %s, which --offline cannot read", asked.Template, asked.Query.Subject()))
		} else {
			s.warn(fmt.Sprintf("chart %s calls lookup, which finds nothing with --offline; a cluster could give other manifests", asked.Release))
		}
	}
}

func modeOf(result *settle.Result) string {
	if result.Cluster == nil {
		return lock.NoCluster
	}
	return string(result.Cluster.Mode())
}

func resolvedNames(result *settle.Result) []string {
	var names []string
	for _, resolved := range result.Resolved {
		names = append(names, resolved.Wanted.String()+" -> "+resolved.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

const expiryNotice = 30 * 24 * time.Hour

func (s *stage) warnOfExpiry(values []generated.Value) {
	for _, value := range values {
		expiry := value.Expiry()
		if expiry.IsZero() || time.Until(expiry) > expiryNotice || (value.Idle && (s.lock == nil || !s.lock.Edited)) {
			continue
		}
		verb := "expires"
		if time.Now().After(expiry) {
			verb = "expired"
		}
		s.warn(fmt.Sprintf("a generated certificate %s on %s; renew it with promote --regenerate %s", verb, expiry.Format(time.DateOnly), quote(value.String())))
	}
}
