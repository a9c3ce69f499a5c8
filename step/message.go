package step

import (
	"fmt"
	"strings"
	"unicode"
)

const mostInMessage = 50

// commitMessage names objects and never shows a value.
func (r *run) commitMessage(promotions []*promotion) string {
	message := strings.TrimSpace(r.Message)
	if message == "" {
		message = defaultMessage(promotions)
	}
	if r.service.Request != "" {
		message += "\n\n" + requestTrailer + ": " + r.service.Request
	}
	return message + "\n"
}

func defaultMessage(promotions []*promotion) string {
	var lines []string
	if len(promotions) > 1 {
		lines = []string{fmt.Sprintf("Promote %d stages", len(promotions)), ""}
	}
	for _, p := range promotions {
		result := p.result
		if len(promotions) == 1 {
			lines = append(lines, "Promote "+result.Stage, "")
		} else {
			lines = append(lines, "Stage: "+result.Stage)
		}
		switch {
		case result.SourceCommit == "":
			lines = append(lines, "Source: not committed")
		case p.planned.uncommitted:
			lines = append(lines, "Source: "+result.SourceCommit+" with uncommitted changes")
		default:
			lines = append(lines, "Source: "+result.SourceCommit)
		}
		for _, chart := range result.Charts {
			lines = append(lines, fmt.Sprintf("Chart: %s %s (release %s)", chart.Chart, chart.Version, chart.Release))
		}
		lines = append(lines, "Cluster: "+result.Cluster, "")
		lines = append(append(lines, changeLines(result, max(5, mostInMessage/len(promotions)))...), "")
	}
	for i, line := range lines {
		// A name from a chart or the cluster must not start a line of its own.
		lines[i] = strings.Map(func(character rune) rune {
			if unicode.IsPrint(character) {
				return character
			}
			return ' '
		}, line)
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

func changeLines(result StageResult, most int) []string {
	if len(result.Changes) == 0 {
		return []string{"No object changed."}
	}
	counts := map[string]int{}
	var listed []string
	for _, change := range result.Changes {
		counts[change.Change]++
		line := "- " + change.Change + " " + change.Kind + " " + strings.TrimPrefix(change.Namespace+"/"+change.Name, "/")
		if len(change.Fields) > 0 {
			paths := make([]string, len(change.Fields))
			for i, field := range change.Fields {
				paths[i] = field.Path
			}
			line += ": " + some(paths)
		}
		listed = append(listed, line)
	}
	if len(listed) > most {
		listed = append(listed[:most], fmt.Sprintf("- and %d more", len(listed)-most))
	}
	for _, replaced := range result.Replaced {
		listed = append(listed, "- "+replaced)
	}
	return append([]string{fmt.Sprintf("%d added, %d changed, %d removed:", counts["added"], counts["changed"], counts["removed"])}, listed...)
}
