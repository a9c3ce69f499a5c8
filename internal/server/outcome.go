package server

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/platform"
	"github.com/rendergate/rendergate/internal/report"
	"github.com/rendergate/rendergate/step"
)

const (
	// maxAnswerBytes is a quarter of what Kargo reads.
	maxAnswerBytes = 512 << 10
	// maxMessageBytes suits a Promotion's status, where Kargo shows it.
	maxMessageBytes = 4 << 10
)

// outcome is what a job hands back. The child builds it, so that a huge result
// weighs on the job's memory and not on the server's.
type outcome struct {
	Answer json.RawMessage
	// Summary, Reason and Warnings are for the log, and for an answer that is not final.
	Summary, Reason string
	Warnings        []string
	// Verdicts is the result without its details, for the metrics and the log.
	Verdicts *step.Result
}

// answer is the body of a 200.
type answer struct {
	Result        step.Verdict    `json:"result"`
	Changed       bool            `json:"changed"`
	Commit        string          `json:"commit"`
	Branch        string          `json:"branch"`
	ChartVersions json.RawMessage `json:"chartVersions"`
	Summary       string          `json:"summary"`
	Message       string          `json:"message"`
	// Reason is Message on one line, as Kargo shows an error. It is empty for a job that passed.
	Reason  string `json:"reason"`
	Request string `json:"request"`
	Patch   string `json:"patch,omitempty"`
	// Truncated is true if Report lost its details, or it or Patch is missing, for their size.
	Truncated bool            `json:"truncated,omitempty"`
	Report    json.RawMessage `json:"report,omitempty"`
}

func newOutcome(digest string, result *step.Result, patch string) *outcome {
	result.Add()
	result = withAdviceForCaller(result)
	body := answer{
		Result: result.Verdict, Changed: result.Changed, Commit: result.Commit, Branch: result.Branch,
		Summary: report.Summary(result), Message: report.Message(withRequestsForCommands(result), maxMessageBytes), Request: digest,
	}
	if result.ExitStatus() != 0 {
		body.Reason = oneLine(body.Message)
	}
	for _, output := range platform.Outputs(result, body.Summary) {
		if output.Name == "chartVersions" {
			body.ChartVersions = json.RawMessage(cmp.Or(output.Value, "{}"))
		}
	}
	finished := &outcome{Summary: body.Summary, Reason: body.Reason, Warnings: report.Warnings(result), Verdicts: verdictsOf(result)}
	// Half a patch would be a wrong one, so it is whole or absent.
	for _, view := range []struct {
		report *step.Result
		patch  string
	}{{result, patch}, {finished.Verdicts, patch}, {finished.Verdicts, ""}, {}} {
		body.Report, body.Patch = reportOf(view.report), view.patch
		body.Truncated = view.report != result || body.Report == nil
		var err error
		if finished.Answer, err = json.Marshal(body); err == nil && len(finished.Answer) <= maxAnswerBytes {
			break
		}
	}
	return finished
}

// oneLine marks where a line of the left margin ended, and runs the indented ones on.
func oneLine(text string) string {
	var line strings.Builder
	for each := range strings.Lines(text) {
		words := strings.Join(strings.Fields(each), " ")
		switch {
		case words == "" || line.Len() == 0:
		case strings.HasPrefix(each, " "):
			line.WriteString(" ")
		default:
			line.WriteString(" | ")
		}
		line.WriteString(words)
	}
	return line.String()
}

// reportOf goes through package report, which keeps a Secret's data out.
func reportOf(result *step.Result) json.RawMessage {
	var text bytes.Buffer
	if result == nil || report.Write(&text, result, report.Options{Format: "json"}) != nil {
		return nil
	}
	return text.Bytes()
}

func verdictsOf(result *step.Result) *step.Result {
	short := *result
	short.Stages = make([]step.StageResult, len(result.Stages))
	for i, stage := range result.Stages {
		short.Stages[i] = step.StageResult{
			Stage: stage.Stage, Verdict: stage.Verdict, Changed: stage.Changed, Out: stage.Out, Branch: stage.Branch,
			Commit: stage.Commit, Pushed: stage.Pushed, Cluster: stage.Cluster, UsesCluster: stage.UsesCluster, Objects: stage.Objects,
		}
	}
	return &short
}

// failedResult is for a job that ended outside package step.
func failedResult(command string, err error) *step.Result {
	kind := cmp.Or(step.ErrorKind(fault.KindOf(err)), step.BadSource)
	return &step.Result{Command: command, Verdict: step.Failed, Error: err.Error(), ErrorKind: kind}
}
