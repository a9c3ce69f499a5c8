package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rendergate/rendergate/internal/options"
	"github.com/rendergate/rendergate/internal/platform"
	"github.com/rendergate/rendergate/internal/report"
)

func (p *program) stepCommand() *cobra.Command {
	command := describe("step")
	// Parsed here, so that a stray flag is reported to the platform like any other failure.
	command.DisableFlagParsing = true
	command.RunE = func(command *cobra.Command, args []string) error {
		if len(args) == 1 && (args[0] == "--help" || args[0] == "-h") {
			return command.Help()
		}
		p.status = p.runStep(command.Context(), args)
		return nil
	}
	return command
}

func (p *program) runStep(ctx context.Context, args []string) int {
	host, hostProblem := platform.Open(p.getenv, p.stdout, p.stderr)
	run, problem := options.FromEnvironment(p.environment)
	if len(args) > 0 {
		problem = errors.New("step takes no arguments or flags; put them in RENDERGATE_CONFIG, or run the command itself")
	}
	hosted := *p
	hosted.stdout, hosted.stderr = host.Stdout, host.Stderr
	done := hosted.perform(ctx, run, cmp.Or(hostProblem, problem))

	outputs := platform.Outputs(done.result, done.summary())
	markdown := func() string { return report.Markdown(done.result, platform.MaxSummary) }
	if done.listsStages() {
		outputs = append(outputs, platform.Output{Name: "stages", Value: strings.TrimSpace(stageList(done.found, "json"))})
		markdown = func() string { return done.summary() + "\n" }
	}
	if err := host.Publish(outputs, markdown); err != nil {
		done.fail(err)
	}
	status := done.result.ExitStatus()
	host.Finish(done.summary(), status != 0)
	return status
}

func (o outcome) summary() string {
	if o.listsStages() {
		return fmt.Sprintf("Stages found: %d", len(o.found))
	}
	return report.Summary(o.result)
}
