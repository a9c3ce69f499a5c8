package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/source"
	"github.com/rendergate/rendergate/step"
)

// run is one file's report.
type run struct {
	name string
	step.Result
}

// Merge makes one result of the JSON reports in files, which names label in
// errors. The order of the files does not matter. They must come from one
// command and, if any is a shard, be each shard of one run exactly once.
func Merge(names []string, files [][]byte) (*step.Result, error) {
	if len(files) == 0 || len(names) != len(files) {
		return nil, errors.New("there is no report to merge; name the files that --output json wrote")
	}
	runs := make([]run, len(files))
	for i, data := range files {
		runs[i].name = names[i]
		if problem := parse(data, &runs[i].Result); problem != "" {
			return nil, fmt.Errorf("%s is not a rendergate report: %s; write it with --output json, and keep stderr out of it", names[i], problem)
		}
	}
	slices.SortStableFunc(runs, func(a, b run) int { return cmp.Compare(a.name, b.name) })
	merged := &step.Result{Command: runs[0].Command, DryRun: runs[0].DryRun}
	var stages []step.StageResult
	var failures []string
	for i, r := range runs {
		if r.Command != merged.Command {
			return nil, fmt.Errorf("%s is a report of %s, but %s is of %s; merge each command's reports apart",
				r.name, r.Command, runs[0].name, merged.Command)
		}
		if i > 0 && r.name == runs[i-1].name {
			return nil, fmt.Errorf("%s is given twice; name each report once", r.name)
		}
		if r.Error != "" {
			failures = append(failures, r.name+": "+r.Error)
			if merged.ErrorKind == "" || merged.ErrorKind == step.Temporary {
				merged.ErrorKind = r.ErrorKind
			}
		}
		// A run can fail without any of its stages failing.
		if r.ExitStatus() > merged.ExitStatus() {
			merged.Verdict = r.Verdict
		}
		if r.DryRun != runs[0].DryRun {
			return nil, fmt.Errorf("only one of %s and %s is of a dry run; merge those apart", r.name, runs[0].name)
		}
		merged.Requests += r.Requests
		stages = append(stages, r.Stages...)
	}
	if err := checkShards(runs); err != nil {
		return nil, fmt.Errorf("%w%s", err, after("\n", strings.Join(failures, "\n")))
	}
	if merged.Error = strings.Join(failures, "\n"); merged.Error != "" {
		merged.Verdict = step.Failed
	}
	slices.SortStableFunc(stages, func(a, b step.StageResult) int {
		return cmp.Or(cmp.Compare(a.Stage, b.Stage), cmp.Compare(a.Branch, b.Branch), cmp.Compare(a.Out, b.Out))
	})
	merged.Add(stages...)
	merged.Verdict = cmp.Or(merged.Verdict, runs[0].Verdict)
	return merged, nil
}

// parse says what is wrong without quoting the file, which could be anything.
func parse(data []byte, r *step.Result) (problem string) {
	data, err := source.Text("", data)
	if err != nil {
		return "it is not text"
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	switch err := decoder.Decode(r); {
	case errors.Is(err, io.EOF):
		return "it is empty"
	case errors.Is(err, io.ErrUnexpectedEOF):
		return "it ends early"
	case err != nil:
		return "it is not JSON in that form"
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return "there is more after the report"
	}
	unknown := func(s step.StageResult) bool { return !slices.Contains(verdicts(), s.Verdict) }
	ranNothing := r.Verdict == "" && r.Stages != nil && len(r.Stages) == 0
	switch {
	case !slices.Contains([]string{"render", "promote", "verify", "diff", "drift", "status", "rollback", "remove", "values"}, r.Command):
		return "it names no command that has a report"
	case !ranNothing && !slices.Contains(verdicts(), r.Verdict), slices.ContainsFunc(r.Stages, unknown):
		return "a result is missing or unknown"
	case r.Stages == nil && r.Error == "":
		return "it has no stages"
	case r.Shard != nil && (r.Shard.Index < 0 || r.Shard.Index >= r.Shard.Count):
		return "its shard is out of range"
	}
	return ""
}

func checkShards(runs []run) error {
	// A run that could not start may not have learnt which shard it is.
	runs = slices.DeleteFunc(slices.Clone(runs), func(r run) bool { return r.Error != "" && (r.Shard == nil || r.Shard.Of == "") })
	at := slices.IndexFunc(runs, func(r run) bool { return r.Shard != nil })
	if at < 0 {
		return nil
	}
	first := runs[at]
	seen := map[int]string{}
	for _, r := range runs {
		switch {
		case r.Shard == nil:
			return fmt.Errorf("%s is a shard, but %s is not; merge only the shards of one run", first.name, r.name)
		case r.Shard.Count != first.Shard.Count:
			return fmt.Errorf("%s is one of %s, but %s is one of %d; merge only the shards of one run",
				first.name, count(first.Shard.Count, "shard"), r.name, r.Shard.Count)
		case r.Shard.Of != first.Shard.Of:
			return fmt.Errorf("%s and %s are shards of different lists of stages; give every shard the same stages", first.name, r.name)
		}
		if other, repeated := seen[r.Shard.Index]; repeated {
			return fmt.Errorf("%s and %s are both shard %d/%d; keep one", other, r.name, r.Shard.Index, r.Shard.Count)
		}
		seen[r.Shard.Index] = r.name
	}
	const named = 10
	var missing []string
	for i := 0; i < first.Shard.Count && len(missing) < named; i++ {
		if _, ok := seen[i]; !ok {
			missing = append(missing, fmt.Sprintf("%d/%d", i, first.Shard.Count))
		}
	}
	if len(missing) == 0 {
		return nil
	}
	more := first.Shard.Count - len(seen) - len(missing)
	return fmt.Errorf("missing shard %s%s; run each missing shard and add its report", strings.Join(missing, ", "), when(more > 0, fmt.Sprint(" and ", more, " more")))
}
