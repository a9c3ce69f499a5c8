package platform

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/rendergate/rendergate/step"
)

// Kargo fails a step whose outputs pass 256 KiB. These keep the sum below that.
const (
	maxSummaryOutput = 1 << 10
	maxChartVersions = 200 << 10
)

// Output is one value that later steps can read.
type Output struct{ Name, Value string }

// Outputs gives result, changed, commit, branch, chartVersions and summary.
func Outputs(result *step.Result, summary string) []Output {
	if summary = oneLine(summary); len(summary) > maxSummaryOutput {
		summary = strings.ToValidUTF8(summary[:maxSummaryOutput], "") + "..."
	}
	return []Output{
		{"result", string(result.Verdict)},
		{"changed", strconv.FormatBool(result.Changed)},
		{"commit", result.Commit},
		{"branch", result.Branch},
		{"chartVersions", chartVersions(result)},
		{"summary", summary},
	}
}

// chartVersions is a JSON object from release to version. A release that stages
// hold at different versions appears once for each, as STAGE:RELEASE. The text
// is empty where it would be too large for an output.
func chartVersions(result *step.Result) string {
	first, mixed := map[string]string{}, map[string]bool{}
	for _, stage := range result.Stages {
		for _, chart := range stage.Charts {
			if version, seen := first[chart.Release]; seen && version != chart.Version {
				mixed[chart.Release] = true
			}
			first[chart.Release] = chart.Version
		}
	}
	versions := map[string]string{}
	for _, stage := range result.Stages {
		for _, chart := range stage.Charts {
			key := chart.Release
			if mixed[key] {
				key = stage.Stage + ":" + key
			}
			versions[key] = chart.Version
		}
	}
	text, err := json.Marshal(versions)
	if err != nil || len(text) > maxChartVersions {
		return ""
	}
	return string(text)
}

// formatOutputs writes the key=value format that both platforms read. A value
// that could be taken for more than itself gets a delimiter that it cannot guess.
func formatOutputs(outputs []Output) string {
	var text strings.Builder
	for _, output := range outputs {
		if strings.ContainsAny(output.Value, "\r\n") || strings.Contains(output.Value, "<<") {
			fmt.Fprintf(&text, "%s<<%s\n%s\n%[2]s\n", output.Name, rand.Text(), output.Value)
		} else {
			fmt.Fprintf(&text, "%s=%s\n", output.Name, output.Value)
		}
	}
	return text.String()
}
