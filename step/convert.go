package step

import (
	"cmp"
	"path/filepath"
	"slices"
	"time"

	"github.com/rendergate/rendergate/internal/admission"
	"github.com/rendergate/rendergate/internal/drift"
	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/internal/gate"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/preview"
	"github.com/rendergate/rendergate/internal/promotion"
	"github.com/rendergate/rendergate/internal/secrets"
	"github.com/rendergate/rendergate/internal/source"
	"github.com/rendergate/rendergate/internal/stage"
	"github.com/rendergate/rendergate/internal/status"
)

// This file turns what the internal packages give into the public results.

// stageResults names each outcome after its target.
func stageResults[T any](targets []fleet.Target, outcomes []fleet.Outcome[T], convert func(T) StageResult) []StageResult {
	results := make([]StageResult, len(targets))
	for i, target := range targets {
		result := convert(outcomes[i].Value)
		result.Stage, result.Out, result.Branch = cmp.Or(result.Stage, target.Name()), target.Out, cmp.Or(result.Branch, target.Branch)
		if err := outcomes[i].Err; err != nil {
			result = result.failed(err)
		}
		results[i] = result
	}
	return results
}

// failed keeps what was found out. A stage that fails has changed nothing.
func (r StageResult) failed(err error) StageResult {
	r.Changed, r.Changes, r.Replaced = false, nil, nil
	r.Verdict, r.Error, r.ErrorKind = Failed, err.Error(), kindOf(err, BadSource)
	return r
}

// KindOf gives the kind of an error from [Stages], and "" for nil.
func KindOf(err error) ErrorKind {
	if err == nil {
		return ""
	}
	return kindOf(err, BadOptions)
}

func kindOf(err error, otherwise ErrorKind) ErrorKind {
	return cmp.Or(ErrorKind(fault.KindOf(err)), otherwise)
}

func fromSummary(summary stage.Summary, verdict Verdict) StageResult {
	result := StageResult{
		Verdict: verdict, SourceCommit: summary.SourceCommit, Objects: summary.Objects,
		Cluster: summary.Cluster, UsesCluster: summary.UsesCluster, Resolved: summary.Resolved, Unanswered: summary.Unanswered,
		Charts: fromCharts(summary.Charts), Carried: summary.Carried, From: summary.From, RolledBackTo: summary.RolledBackTo,
	}
	for _, warning := range slices.Concat(summary.Warnings, summary.Doubts) {
		if !slices.Contains(result.Warnings, warning) {
			result.Warnings = append(result.Warnings, warning)
		}
	}
	return result
}

func fromCharts(charts []inputs.Chart) []ChartResult {
	return convertEach(charts, func(chart inputs.Chart) ChartResult {
		return ChartResult{Release: chart.Release, Chart: chart.Name, Version: chart.Version}
	})
}

func fromPrinted(printed stage.Printed) StageResult { return fromSummary(printed.Summary, Rendered) }

func fromPlan(plan *promotion.Plan) StageResult {
	if plan == nil {
		return StageResult{}
	}
	result := fromSummary(plan.Summary, Rendered)
	result.Changed, result.Changes, result.Replaced = plan.Changed, convertEach(plan.Changes, fromChange), plan.Replaced
	return result
}

func fromPromotion(promoted promotion.Result, action promotion.Action) StageResult {
	verdicts := map[promotion.Status]Verdict{
		promotion.Promoted: Promoted, promotion.Unchanged: Unchanged, promotion.Differs: Differs, promotion.Held: Held,
	}
	if action == promotion.Remove {
		verdicts[promotion.Promoted] = Removed
	}
	result := fromGate(promoted.Result)
	result.Stage, result.Orphan, result.StartedFrom = promoted.Stage, promoted.Orphan, promoted.StartedFrom
	result.Verdict, result.Changed = verdicts[promoted.Status], promoted.Status == promotion.Promoted
	result.Branch, result.Commit, result.Pushed = promoted.Branch, promoted.Commit, promoted.Pushed
	result.Changes, result.Replaced = convertEach(promoted.Changes, fromChange), promoted.Replaced
	return result
}

func fromGate(checked gate.Result) StageResult {
	result := fromSummary(checked.Summary, Same)
	result.Skipped, result.Fix = checked.Skipped, checked.Fix
	for _, difference := range checked.Differences {
		change := fromChange(difference.Change)
		change.Causes = convertEach(difference.Causes, func(cause gate.Cause) Cause { return Cause(cause) })
		result.Verdict, result.Changed, result.Differences = Differs, true, append(result.Differences, change)
	}
	if tried := checked.Admission; tried != nil {
		fromFinding := func(finding admission.Finding) Omission {
			return Omission{Object: finding.Object, Reason: finding.Reason}
		}
		result.Apply = &ApplyResult{Checked: tried.Checked, Rejected: convertEach(tried.Rejected, fromFinding), Unchecked: convertEach(tried.Unchecked, fromFinding)}
	}
	if checked.Admission.Rejects() {
		result.Verdict, result.Changed = Differs, true
	}
	return result
}

func fromStatus(read status.Stage) StageResult {
	if len(read.Promotions) == 0 {
		return StageResult{Verdict: Listed, Branch: read.Branch}
	}
	promotions := convertEach(read.Promotions, func(p status.Promotion) Promotion {
		converted := Promotion{
			Commit: p.Commit, SourceCommit: p.Lock.Source.Commit, Uncommitted: p.Lock.Source.Uncommitted,
			Charts: fromCharts(p.Lock.Charts), Images: p.Images, Carried: p.Lock.CarriedNames(),
		}
		if !p.Time.IsZero() {
			converted.Time = p.Time.UTC().Format(time.RFC3339)
		}
		return converted
	})
	latest := read.Promotions[0]
	result := fromSummary(stage.SummaryOfLock(latest.Lock).With(read.Warnings...), Listed)
	result.Stage, result.Branch, result.Commit = latest.Lock.Stage, read.Branch, latest.Commit
	result.Status = &StageStatus{Promotion: promotions[0], Source: string(read.Source), Remove: read.Remove, History: promotions[1:]}
	return result
}

func fromVerified(verified gate.Verified) StageResult {
	result := fromGate(verified.Result)
	result.Branch, result.Commit = verified.Branch, verified.Commit
	return result.withDrift(verified.Drift)
}

func fromPreview(previewed preview.Result) StageResult {
	result := fromSummary(previewed.Summary, Unchanged)
	result.Branch, result.Changes = previewed.Branch, convertEach(previewed.Changes, fromChange)
	if len(result.Changes) > 0 {
		result.Verdict, result.Changed = Changed, true
	}
	return result
}

func fromDrift(checked drift.TipResult) StageResult {
	result := StageResult{
		Verdict: Same, Branch: checked.Branch, Commit: checked.Commit,
		Cluster: string(checked.Mode), Objects: checked.Objects, Warnings: checked.Warnings,
	}
	if locked := checked.Lock; locked != nil {
		result.Stage, result.SourceCommit, result.Charts = locked.Stage, locked.Source.Commit, fromCharts(locked.Charts)
	}
	return result.withDrift(checked.Found)
}

// withDrift folds a drift check, which is nil if there was none, into the verdict.
func (r StageResult) withDrift(found *drift.Result) StageResult {
	if found == nil {
		return r
	}
	fromOmission := func(omission drift.Omission) Omission { return Omission(omission) }
	r.Drift = &DriftResult{
		ReadOnly: found.ReadOnly, Checked: found.Checked, Objects: convertEach(found.Objects, fromDrifted),
		Unchecked:   convertEach(found.Unchecked, fromOmission),
		NotCompared: convertEach(found.NotCompared, fromOmission),
		Ignored:     convertEach(found.Ignored, fromOmission),
	}
	if len(found.Objects) > 0 {
		r.Verdict, r.Changed = Differs, true
	}
	if err := found.Incomplete(); err != nil {
		return r.failed(err)
	}
	return r
}

func fromDrifted(o drift.Object) ObjectChange {
	fields := convertEach(o.Fields, func(changed drift.Field) FieldChange { return FieldChange(changed) })
	return ObjectChange{APIVersion: o.APIVersion, Kind: o.Kind, Namespace: o.Namespace, Name: o.Name, Change: o.Change, Note: o.Note, Fields: fields}
}

func fromChange(c secrets.Change) ObjectChange {
	fields := convertEach(c.Fields, func(f secrets.FieldChange) FieldChange {
		return FieldChange{Path: f.Path, Change: f.Change, Old: f.Old, New: f.New, Hidden: f.Hidden, Diff: f.Diff}
	})
	return ObjectChange{APIVersion: c.APIVersion, Kind: c.Kind, Namespace: c.Namespace, Name: c.Name, Change: c.Change, Note: c.Note, Fields: fields}
}

func foundStages(root source.Root, dirs []string) []FoundStage {
	found := []FoundStage{}
	for _, dir := range dirs {
		fromHere, err := filepath.Rel(source.Absolute("."), dir)
		if err != nil {
			fromHere = dir
		}
		names := fleet.NamesOf(root.Rel(dir))
		found = append(found, FoundStage{Path: filepath.ToSlash(fromHere), App: names.App, Stage: names.Stage})
	}
	return found
}

// convertEach gives nil for none, which JSON leaves out.
func convertEach[From, To any](items []From, convert func(From) To) []To {
	var converted []To
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}
