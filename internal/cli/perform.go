package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/options"
	"github.com/rendergate/rendergate/internal/report"
	"github.com/rendergate/rendergate/internal/source"
	"github.com/rendergate/rendergate/step"
)

// outcome is what a command came to.
type outcome struct {
	result *step.Result
	// found is set by the stages command, which has no result of its own, unless it failed.
	found []step.FoundStage
}

func failure(run *options.Run, err error) outcome {
	kind := cmp.Or(step.ErrorKind(fault.KindOf(err)), step.BadOptions)
	return outcome{result: &step.Result{Command: run.Command, DryRun: run.Config.DryRun, Verdict: step.Failed, Error: err.Error(), ErrorKind: kind, Stages: []step.StageResult{}}}
}

func (o outcome) listsStages() bool { return o.found != nil && o.result.Verdict == step.Listed }

// fail keeps what the run achieved, such as its commit.
func (o outcome) fail(err error) {
	if o.result.Error != "" {
		err = errors.Join(errors.New(o.result.Error), err)
	}
	o.result.Verdict, o.result.Error = step.Failed, err.Error()
	o.result.ErrorKind = cmp.Or(o.result.ErrorKind, step.BadOptions) // A file that the options name could not be written.
}

// perform runs a command, unless its options had a problem, and shows the outcome.
func (p *program) perform(ctx context.Context, run *options.Run, problem error) outcome {
	var reportFile *os.File
	if run.ReportFile != "" {
		// Emptied first, so that a killed run leaves no earlier verdict behind.
		var err error
		if reportFile, err = os.Create(run.ReportFile); err != nil && problem == nil {
			problem = fmt.Errorf("cannot write the report file: %w", err)
		}
	}
	var done outcome
	if problem == nil {
		problem = recovering(func() (err error) {
			done, err = p.execute(ctx, run)
			return err
		})
	}
	if problem != nil {
		done = failure(run, problem)
	}
	if reportFile != nil {
		if err := errors.Join(report.Write(reportFile, done.result, report.Options{Format: "json"}), reportFile.Close()); err != nil {
			done.fail(err)
		}
	}
	return p.show(run, done)
}

func (p *program) execute(ctx context.Context, run *options.Run) (outcome, error) {
	config := run.Config
	switch run.Command {
	case options.Report:
		result, err := p.mergeReports(run.Files)
		return outcome{result: result}, err
	case options.Stages:
		found, err := step.Stages(ctx, config)
		return outcome{&step.Result{Command: run.Command, Verdict: step.Listed}, append([]step.FoundStage{}, found...)}, err
	}

	config.WarnOfGone = slices.ContainsFunc(config.Stages, func(stage string) bool { return isPattern(source.FromContext(ctx), stage) })
	var err error
	if config.Stages, err = expandStages(ctx, config); err != nil {
		return outcome{}, err
	}
	config.Manifests, config.Version = p.stdout, p.version
	// A bar would be drawn through manifests that go to the same terminal.
	if sharesTerminal := printsManifests(run) && p.isTerminal(p.stdout); p.isTerminal(p.stderr) && !sharesTerminal {
		bar := &progress{terminal: p.stderr}
		defer bar.close()
		config.Progress = bar.update
	}
	useCases := map[string]func(context.Context, step.Config) *step.Result{
		options.Render: step.Render, options.Promote: step.Promote, options.Verify: step.Verify,
		options.Diff: step.Diff, options.Drift: step.Drift, options.Status: step.Status,
		options.Rollback: step.Rollback, options.Remove: step.Remove, options.Values: step.Values,
	}
	return outcome{result: useCases[run.Command](ctx, config)}, nil
}

func printsManifests(run *options.Run) bool {
	return run.Command == options.Values || run.Command == options.Render && len(run.Config.Out) == 0 || run.Command == options.Drift && run.Config.Patch
}

// show prints an outcome, and gives it back, failed if it could not be printed.
func (p *program) show(run *options.Run, done outcome) outcome {
	diagnose := func(result *step.Result) { report.WriteDiagnostics(p.stderr, result, p.hasColor(p.stderr)) }
	write := func(stream io.Writer) error {
		return report.Write(stream, done.result, report.Options{Format: run.Output, Color: p.hasColor(stream), Verbose: run.Verbose})
	}
	isText := run.Output == "" || run.Output == "text"
	neverStarted := done.result.Verdict == step.Failed && len(done.result.Stages) == 0

	var err error
	switch {
	case done.listsStages():
		_, err = io.WriteString(p.stdout, stageList(done.found, run.Output))
	case isText && (neverStarted || printsManifests(run)):
		diagnose(done.result)
	case printsManifests(run) && !neverStarted:
		// The report holds the diagnostics, and alone on its stream it can be parsed.
		err = write(p.stderr)
	default:
		diagnose(done.result)
		err = write(p.stdout)
	}
	if err != nil {
		diagnose(failure(run, err).result)
		done.fail(err)
	}
	return done
}

// recovering turns a panic into an error. Only the runtime's own messages are
// shown, since any other could quote a secret.
func recovering(work func() error) (err error) {
	defer func() {
		cause := recover()
		if cause == nil {
			return
		}
		what := "a panic"
		if bug, isBug := cause.(runtime.Error); isBug {
			what = bug.Error()
		}
		err = fmt.Errorf("rendergate hit a bug of its own (%s); please report it with the command and `rendergate --version`", what)
	}()
	return work()
}
