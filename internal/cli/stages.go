package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/rendergate/rendergate/internal/source"
	"github.com/rendergate/rendergate/step"
)

func stageList(found []step.FoundStage, format string) string {
	var list strings.Builder
	if format == "json" {
		// One line, as a GitHub output takes it. Strings always encode.
		_ = json.NewEncoder(&list).Encode(found)
		return list.String()
	}
	for _, stage := range found {
		if format == "markdown" {
			// An indented code block, which nothing on a single line can end.
			fmt.Fprintf(&list, "    %s\n", strings.Trim(strconv.QuoteToGraphic(stage.Path), `"`))
		} else {
			fmt.Fprintln(&list, stage.Path)
		}
	}
	return list.String()
}

// isPattern is false for a file that really has such a name.
func isPattern(files source.Files, path string) bool {
	if !strings.ContainsAny(path, "*?[") {
		return false
	}
	_, err := files.Lstat(path)
	return err != nil
}

// expandStages replaces each pattern with the stages that it matches, for steps
// and pods, which have no shell.
func expandStages(ctx context.Context, config step.Config) ([]string, error) {
	var stages []string
	files := source.FromContext(ctx)
	taken := map[string]bool{}
	for _, argument := range config.Stages {
		if !isPattern(files, argument) {
			taken[filepath.Clean(argument)] = true
		}
	}
	for _, argument := range config.Stages {
		if !isPattern(files, argument) {
			stages = append(stages, argument)
			continue
		}
		matches, err := matchStages(ctx, config, argument)
		if err != nil {
			return nil, err
		}
		for _, match := range matches {
			if !taken[match] {
				taken[match] = true
				stages = append(stages, match)
			}
		}
	}
	return stages, nil
}

func matchStages(ctx context.Context, config step.Config, argument string) ([]string, error) {
	dir, pattern := doublestar.SplitPattern(filepath.ToSlash(filepath.Clean(argument)))
	if !doublestar.ValidatePattern(pattern) {
		return nil, fmt.Errorf("%s is not a valid pattern; close its brackets and braces", argument)
	}
	found, err := step.Stages(ctx, step.Config{Stages: []string{dir}, Root: config.Root, Getenv: config.Getenv, Service: config.Service})
	if err != nil {
		return nil, err
	}
	var matches []string
	for _, stage := range found {
		below, err := pathBelow(source.FromContext(ctx), dir, stage.Path)
		if err != nil {
			return nil, err
		}
		if doublestar.MatchUnvalidated(pattern, filepath.ToSlash(below)) {
			matches = append(matches, filepath.Join(dir, below))
		}
	}
	if len(matches) == 0 {
		return nil, fmt.Errorf("no stage matches %s; `rendergate stages` lists them", argument)
	}
	return matches, nil
}

// pathBelow is filepath.Rel for paths that may be spelt through different links.
func pathBelow(files source.Files, dir, path string) (string, error) {
	current, err := files.Follow(".")
	if err != nil {
		return "", err
	}
	paths := []string{dir, path}
	for i := range paths {
		if !filepath.IsAbs(paths[i]) {
			paths[i] = filepath.Join(current, paths[i])
		}
		if paths[i], err = files.Follow(paths[i]); err != nil {
			return "", err
		}
	}
	return filepath.Rel(paths[0], paths[1])
}
