package server

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/step"
)

const mostLoggedWarnings = 20

// turn is one run of a request.
type turn struct {
	*request
	history
	// awaitCaller returns once a request for this job is open.
	awaitCaller func(context.Context) error
}

// runner does one turn's work. It gives nil if the server stopped it.
type runner func(context.Context, turn) *outcome

// work runs a job, records it, and decides whether its result is the answer.
func (s *server) work(ctx context.Context, t turn, run runner) *reply {
	log := s.log.With(t.logFields()...)
	log.Info("job started", "repo", t.repoName, "branch", t.asked.Branch, "cluster", t.clusterName, "sourceCommit", t.source.Commit)
	finished, took := timed(ctx, t, run)
	if finished == nil {
		log.Warn("job ended, as the server is stopping")
		return nil
	}
	result := finished.Verdicts
	commits := commitsOf(result)
	// The request has had its answer, so a stage that made no commit cannot fail it now.
	if t.confirming != nil && slices.Equal(commits, t.confirming.commits) {
		log.Info("job found its commit on the branch", "commit", result.Commit)
		return t.confirming
	}

	s.metrics.observe(t.request, result, took)
	for _, warning := range finished.Warnings[:min(len(finished.Warnings), mostLoggedWarnings)] {
		log.Warn("job warned", "warning", warning)
	}
	level := slog.LevelInfo
	if result.Verdict == step.Failed {
		level = slog.LevelWarn
	}
	isOutage := s.isWorthAnotherTry(t, result, took)
	log.Log(ctx, level, "job finished", "result", result.Verdict, "commit", result.Commit, "final", !isOutage,
		"seconds", took.Round(time.Millisecond).Seconds(), "summary", finished.Summary)
	if isOutage {
		return &reply{body: noticeBody(resultBusy, finished.Reason), isOutage: true}
	}
	if result.ExitStatus() != 0 {
		return &reply{body: finished.Answer}
	}
	return &reply{body: finished.Answer, commits: commits}
}

// timed runs a job, and gives how long it was at work. A pause for its caller does not count.
func timed(ctx context.Context, t turn, run runner) (*outcome, time.Duration) {
	var paused time.Duration
	started, awaitCaller := time.Now(), t.awaitCaller
	t.awaitCaller = func(ctx context.Context) error {
		since := time.Now()
		err := awaitCaller(ctx)
		paused += time.Since(since)
		return err
	}
	finished := run(ctx, t)
	return finished, time.Since(started) - paused
}

// isWorthAnotherTry is true for a temporary failure, until the request's time is up.
func (s *server) isWorthAnotherTry(t turn, result *step.Result, took time.Duration) bool {
	differs := slices.ContainsFunc(result.Stages, func(stage step.StageResult) bool { return stage.Verdict == step.Differs })
	// A template that never ends counts as temporary too, and would use up its time again.
	usedItsTime := took >= cmp.Or(t.asked.Timeout, fleet.DefaultTimeout)
	return result.ErrorKind == step.Temporary && !differs && !usedItsTime && time.Since(t.triedSince) < s.config.Limits.Timeout
}

// commitsOf gives the commits that a job reports as its own.
func commitsOf(result *step.Result) []string {
	var commits []string
	for _, stage := range result.Stages {
		if stage.Commit != "" && (stage.Verdict == step.Promoted || stage.Verdict == step.Removed) {
			commits = append(commits, stage.Commit)
		}
	}
	slices.Sort(commits)
	return slices.Compact(commits)
}

func (r *request) logFields() []any {
	return []any{"caller", r.caller.Name, "command", r.command, "id", r.id, "request", r.digest}
}
