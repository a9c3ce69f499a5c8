package server

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/rendergate/rendergate/internal/options"
	"github.com/rendergate/rendergate/step"
)

// This file rewords errors and warnings for a caller, who has a request's fields and no flags.
// It relies on how they are all written: the cause, and then each way out as a clause that starts with a verb.

var flagsByName = sync.OnceValue(func() map[string]options.Option {
	byName := map[string]options.Option{}
	for _, option := range options.All() {
		if !option.NoFlag {
			byName["--"+option.Name()] = option
		}
	}
	return byName
})

// fieldFor gives the field that does a flag's work in a request, or "" if the caller has none.
func fieldFor(flag string) string {
	switch option := flagsByName()[flag]; {
	case option.HTTP:
		return option.Key
	case option.Key == "source":
		return "source.commit"
	case slices.Contains([]string{"kubeconfig", "context", "inCluster"}, option.Key):
		return "cluster"
	}
	return ""
}

func isUnsendable(flag string) bool {
	_, isOurs := flagsByName()[flag]
	return isOurs && fieldFor(flag) == ""
}

const (
	flagPattern = `--[a-z]+(?:-[a-z]+)*`
	// wordPattern is one word for a shell.
	wordPattern = `(?:'[^']*'|"[^"]*"|\\.|[^\s'"\\])+`
)

var (
	anyFlag   = regexp.MustCompile(flagPattern)
	shellWord = regexp.MustCompile(wordPattern)
	flagList  = regexp.MustCompile(flagPattern + `(?:(?:, | and | or )` + flagPattern + `)+`)
	// A clause keeps the separator before it.
	clause = regexp.MustCompile(`(?:^|[;,] )(?:[^;,]|[;,][^ ]|[;,]$)*`)
	wayOut = regexp.MustCompile(`^[;,] (?:or |and )?(?:add|check|do|drop|give|leave|lower|name|pass|read|render|use) `)
	// A value is told from the sentence's next word by its form.
	flagAndValue = regexp.MustCompile(`(^|[\s(])(` + flagPattern + `)(=| (?:'[^']*'|[^\s,;]*[=:/][^\s,;]*[^\s,;.:]|[A-Z]{3,}\b|[0-9][^\s,;]*[^\s,;.:]|(?:all|keep|drop|plain|sops|sealed|refuse)\b))?`)
	quoted       = regexp.MustCompile("`[^`\n]*`")
	ourCommand   = regexp.MustCompile(`^(?:rendergate )?(promote|verify|drift|status|rollback|remove) (.*)$`)
)

// withAdviceForCaller rewords the result's own sentences. What it quotes of manifests stays as it is.
func withAdviceForCaller(result *step.Result) *step.Result {
	reworded := *result
	reworded.Error, reworded.Stages = forCaller(result.Error), slices.Clone(result.Stages)
	for i := range reworded.Stages {
		stage := &reworded.Stages[i]
		stage.Error = forCaller(stage.Error)
		stage.Warnings, stage.Replaced = each(stage.Warnings, forCaller), each(stage.Replaced, forCaller)
	}
	return &reworded
}

// withRequestsForCommands is for the message alone: the report's fix and carried are promised as a shell takes them.
func withRequestsForCommands(result *step.Result) *step.Result {
	reworded := *result
	reworded.Stages = slices.Clone(result.Stages)
	for i := range reworded.Stages {
		stage := &reworded.Stages[i]
		stage.Fix, stage.Carried = asRequest(stage.Fix), each(stage.Carried, asFields)
	}
	return &reworded
}

func each(texts []string, reword func(string) string) []string {
	var reworded []string
	for _, text := range texts {
		reworded = append(reworded, reword(text))
	}
	return reworded
}

// forCaller leaves other programs' commands, which are in backquotes, as they are.
func forCaller(text string) string {
	commands := quoted.FindAllString(text, -1)
	var reworded strings.Builder
	for i, prose := range quoted.Split(text, -1) {
		reworded.WriteString(strings.Join(each(strings.Split(prose, "\n"), rewordLine), "\n"))
		if i < len(commands) {
			reworded.WriteString("`" + asRequest(strings.Trim(commands[i], "`")) + "`")
		}
	}
	return reworded.String()
}

func rewordLine(line string) string {
	line = flagList.ReplaceAllStringFunc(line, onlySendable)
	line = clause.ReplaceAllStringFunc(line, func(clause string) string {
		if wayOut.MatchString(clause) && slices.ContainsFunc(anyFlag.FindAllString(clause, -1), isUnsendable) {
			return ""
		}
		return clause
	})
	return flagAndValue.ReplaceAllStringFunc(line, func(found string) string {
		parts := flagAndValue.FindStringSubmatch(found)
		before, flag, value := parts[1], parts[2], parts[3]
		option, isOurs := flagsByName()[flag]
		switch field := fieldFor(flag); {
		case !isOurs || value == "=":
			return found // This is another program's, such as a container's argument.
		case field == "":
			return before + "the server's " + option.Key + " setting" + value
		case option.Kind() == options.Bool && field == option.Key:
			return before + "`" + field + ": true`" + value
		case value == "":
			return before + "`" + field + "`"
		default:
			return before + "`" + field + ":" + value + "`"
		}
	})
}

// onlySendable shortens a list of flags to one for each field. It keeps one flag if there is no field for any.
func onlySendable(list string) string {
	flags := anyFlag.FindAllString(list, -1)
	kept := slices.DeleteFunc(slices.Clone(flags), isUnsendable)
	kept = slices.CompactFunc(kept, func(a, b string) bool { return fieldFor(a) != "" && fieldFor(a) == fieldFor(b) })
	switch last := len(kept) - 1; {
	case len(kept) == len(flags):
		return list
	case len(kept) == 0:
		return flags[0]
	case len(kept) == 1:
		return kept[0]
	case strings.Contains(list, " or "):
		return strings.Join(kept[:last], ", ") + " or " + kept[last]
	default:
		return strings.Join(kept[:last], ", ") + " and " + kept[last]
	}
}

// asRequest gives the request that does what a rendergate command does. Any other text stays as it is.
func asRequest(command string) string {
	parts := ourCommand.FindStringSubmatch(command)
	if parts == nil {
		return command
	}
	return "/v1/" + parts[1] + " with " + asFields(parts[2])
}

// asFields rewords a command's arguments.
func asFields(arguments string) string {
	var fields []string
	for words := shellWord.FindAllString(arguments, -1); len(words) > 0; words = words[1:] {
		option, isFlag := flagsByName()[words[0]]
		field, value := fieldFor(words[0]), ""
		switch {
		case !isFlag:
			field, value = "stages", ": "+words[0]
		case option.Kind() == options.Bool:
			value = ": true"
		case len(words) > 1:
			words = words[1:]
			value = ": " + words[0]
		}
		if field != "" {
			fields = append(fields, field+value)
		}
	}
	return strings.Join(fields, ", ")
}
