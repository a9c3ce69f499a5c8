package step

// Verdict is how a run or a stage ended.
type Verdict string

// The verdicts. Differs exits 1, Failed exits 2, and the others exit 0.
const (
	// Same: the commit matches the fresh render, or the cluster matches the commit.
	Same Verdict = "same"
	// Differs: it does not, or the API server rejects an object. A promotion that differs has moved no branch.
	Differs Verdict = "differs"
	// Promoted: the branch moved to a new commit.
	Promoted Verdict = "promoted"
	// Unchanged: a promotion had nothing to commit, or Diff found no change.
	Unchanged Verdict = "unchanged"
	// Changed: Diff found a change.
	Changed Verdict = "changed"
	// Rendered: Render printed or wrote the manifests.
	Rendered Verdict = "rendered"
	// Held: the stage passed, but another stage on its branch did not.
	Held Verdict = "held"
	// Removed: the branch moved to a commit that deletes the stage's folder.
	Removed Verdict = "removed"
	// Listed: Status or Values told of the stage.
	Listed Verdict = "listed"
	// Failed: see Error.
	Failed Verdict = "error"
)

// ErrorKind says what must happen before a run that failed can succeed.
// Later releases may add kinds.
type ErrorKind string

// The kinds of error.
const (
	// BadOptions: an option, a variable or a credential of the run must change.
	BadOptions ErrorKind = "options"
	// BadSource: something in a repository must change, such as the stage, a chart or the lock.
	BadSource ErrorKind = "source"
	// Refused: a guard stopped the run, and Error lists the ways out.
	Refused ErrorKind = "refused"
	// Temporary: a server could not answer, or time ran out. The same run may succeed later.
	Temporary ErrorKind = "temporary"
)

// Result is the outcome of a run. It never holds secret material or a Secret's data.
type Result struct {
	Command string  `json:"command"`
	Verdict Verdict `json:"result"`
	// Changed is true if a commit was made, files were changed, or a difference was found.
	Changed bool `json:"changed"`
	// DryRun is true if nothing was written. The rest is as the real run would give it, but names no new commit.
	DryRun bool `json:"dryRun,omitempty"`
	// Commit and Branch are set where all stages share them.
	Commit string `json:"commit,omitempty"`
	Branch string `json:"branch,omitempty"`
	// Error is why the run could not start. A stage's own error is in the stage.
	Error string `json:"error,omitempty"`
	// ErrorKind is set whenever Verdict is Failed. It is Error's kind, else that of
	// the first failed stage. It is Temporary only if every failure is.
	ErrorKind ErrorKind     `json:"errorKind,omitempty"`
	Stages    []StageResult `json:"stages"`
	// Requests counts the requests made to API servers.
	Requests int    `json:"requests"`
	Shard    *Shard `json:"shard,omitempty"`
}

// Shard says which part of the stages a run took.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
	// Of is a digest of the whole list of stages, the same in every shard of one run.
	Of string `json:"of"`
}

// StageResult is the outcome for one stage, or for one folder in Drift.
type StageResult struct {
	// Stage is the path from the root. In Drift it comes from the lock, else it is Out.
	Stage   string  `json:"stage"`
	Verdict Verdict `json:"result"`
	Changed bool    `json:"changed"`
	// Error and ErrorKind are set where Verdict is Failed.
	Error     string    `json:"error,omitempty"`
	ErrorKind ErrorKind `json:"errorKind,omitempty"`

	Out    string `json:"out,omitempty"`
	Branch string `json:"branch,omitempty"`
	Commit string `json:"commit,omitempty"`
	Pushed bool   `json:"pushed,omitempty"`
	// Orphan and StartedFrom tell of a branch that the commit made: it has no history, or that of another branch.
	Orphan      bool   `json:"orphan,omitempty"`
	StartedFrom string `json:"startedFrom,omitempty"`
	// SourceCommit is the commit that was rendered, or that the work tree was at.
	SourceCommit string `json:"sourceCommit,omitempty"`
	// From is the sibling stage, and RolledBackTo the earlier promotion, that the source is taken from.
	From         string `json:"from,omitempty"`
	RolledBackTo string `json:"rolledBackTo,omitempty"`

	// Cluster is "live", "snapshot", "offline", or "none" for a stage that needs none.
	Cluster string `json:"cluster,omitempty"`
	// UsesCluster is true if the stage read an object with lookup or valuesFrom.
	UsesCluster bool `json:"usesCluster"`
	// Skipped is true if IfChanged proved that no render was needed.
	Skipped bool `json:"skipped,omitempty"`

	Objects int           `json:"objects"`
	Charts  []ChartResult `json:"charts,omitempty"`
	// Carried lists the chart versions, images and set keys as flags, such as "--image web=:2". It has no set value.
	Carried []string `json:"carried,omitempty"`
	// Resolved lists the names that hashed valuesFrom entries resolved to.
	Resolved []string `json:"resolved,omitempty"`
	// Differences are what failed the gate: Old is committed, New is the fresh render.
	Differences []ObjectChange `json:"differences,omitempty"`
	// Changes are what a promotion or Render changed since the previous commit,
	// or what Diff found since its base.
	Changes []ObjectChange `json:"changes,omitempty"`
	// Replaced tells of each committed generated value that was replaced, and why.
	Replaced []string `json:"replaced,omitempty"`
	// Unanswered lists the lookups that an offline render left empty.
	Unanswered []string     `json:"unanswered,omitempty"`
	Drift      *DriftResult `json:"drift,omitempty"`
	Apply      *ApplyResult `json:"apply,omitempty"`
	// Status is set by Status, for a stage that has been promoted.
	Status *StageStatus `json:"status,omitempty"`
	// Fix is a shell command that commits the fresh render. It is empty where that would be refused.
	Fix      string   `json:"fix,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// ChartResult is one rendered release.
type ChartResult struct {
	Release string `json:"release"`
	Chart   string `json:"chart"`
	Version string `json:"version"`
}

// ObjectChange is how one object differs.
type ObjectChange struct {
	APIVersion string `json:"apiVersion,omitempty"`
	// Kind is "File", and Name its path, for a committed file that is not a manifest.
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	// Change is "added", "removed" or "changed", going from old to new. In drift
	// it is "changed" or "missing".
	Change string        `json:"change"`
	Fields []FieldChange `json:"fields,omitempty"`
	// Note says what the fields cannot, such as "committed in clear".
	Note   string  `json:"note,omitempty"`
	Causes []Cause `json:"causes,omitempty"`
}

// FieldChange is how one field differs.
type FieldChange struct {
	// Path is like spec.template.spec.containers[name=web].image.
	Path string `json:"path"`
	// Change is "added", "removed" or "changed".
	Change string `json:"change"`
	// Old is the committed value and New the fresh or live one.
	Old any `json:"old,omitempty"`
	New any `json:"new,omitempty"`
	// Hidden is true where the values are secret and left out.
	Hidden bool `json:"hidden,omitempty"`
	// Diff is a unified line diff, which replaces Old and New for long text.
	Diff string `json:"diff,omitempty"`
	// Manager and Time, in RFC 3339, say who set the live value. Drift only.
	Manager string `json:"manager,omitempty"`
	Time    string `json:"time,omitempty"`
	Note    string `json:"note,omitempty"`
}

// Cause is one reason for a difference.
type Cause struct {
	// Kind is "cluster", "source", "hand edit", "chart republished",
	// "renderer changed", "server assigned", "carried", "generated" or "unknown".
	Kind string `json:"kind"`
	// Subject is the cluster object, file or chart.
	Subject string `json:"subject,omitempty"`
	// Template is what read the cluster object.
	Template string `json:"template,omitempty"`
	// Message completes the sentence "because ...".
	Message string `json:"message"`
}

// DriftResult is how the cluster differs from the commit.
type DriftResult struct {
	// ReadOnly is true if any object was compared without a dry run.
	ReadOnly bool           `json:"readOnly,omitempty"`
	Checked  int            `json:"checked"`
	Objects  []ObjectChange `json:"objects,omitempty"`
	// Unchecked objects fail the run. NotCompared and Ignored entries do not.
	Unchecked   []Omission `json:"unchecked,omitempty"`
	NotCompared []Omission `json:"notCompared,omitempty"`
	Ignored     []Omission `json:"ignored,omitempty"`
}

// ApplyResult is what the API server said to a dry run of the objects.
type ApplyResult struct {
	Checked int `json:"checked"`
	// Rejected objects fail the run. Unchecked ones do not.
	Rejected  []Omission `json:"rejected,omitempty"`
	Unchecked []Omission `json:"unchecked,omitempty"`
}

// StageStatus is a stage's latest promotion, and how its source stands now.
type StageStatus struct {
	Promotion
	// Source is "current" if the work tree has the files that were promoted, "moved" if it has
	// others, "gone" if the stage was deleted, and "unknown" if the source is not at hand.
	Source string `json:"source"`
	// Remove is a shell command that deletes the folder of a stage that is gone.
	Remove string `json:"remove,omitempty"`
	// History has the earlier promotions, newest first, if they were asked for.
	History []Promotion `json:"history,omitempty"`
}

// Promotion is one commit of a stage's manifests.
type Promotion struct {
	// Commit and Time, in RFC 3339, are empty if the branch's history cannot be read.
	Commit       string `json:"commit,omitempty"`
	Time         string `json:"time,omitempty"`
	SourceCommit string `json:"sourceCommit,omitempty"`
	// Uncommitted is true if the source differed from SourceCommit.
	Uncommitted bool          `json:"uncommitted,omitempty"`
	Charts      []ChartResult `json:"charts,omitempty"`
	// Images are as the manifests have them, and Carried is as in StageResult.
	Images  []string `json:"images,omitempty"`
	Carried []string `json:"carried,omitempty"`
}

// Omission is an object or field that a check left out or rejected.
type Omission struct {
	// Object is like "Deployment shop/web".
	Object string `json:"object"`
	Path   string `json:"path,omitempty"`
	Reason string `json:"reason"`
}

// FoundStage is one stage that Stages found.
type FoundStage struct {
	// Path is relative to the current folder, so it can be passed back as a stage.
	Path  string `json:"path"`
	App   string `json:"app"`
	Stage string `json:"stage"`
}

// ExitStatus is 2 if anything failed, else 1 if anything differs, else 0.
func (r *Result) ExitStatus() int {
	switch r.Verdict {
	case Failed:
		return 2
	case Differs:
		return 1
	default:
		return 0
	}
}

// Add appends stages and brings Verdict, ErrorKind, Changed, Commit and Branch up to date.
func (r *Result) Add(stages ...StageResult) {
	r.Stages = append(r.Stages, stages...)
	if r.Stages == nil {
		r.Stages = []StageResult{}
	}
	for i, stage := range r.Stages {
		if severity(stage.Verdict) > severity(r.Verdict) {
			r.Verdict = stage.Verdict
		}
		if stage.ErrorKind != "" && (r.ErrorKind == "" || r.ErrorKind == Temporary) {
			r.ErrorKind = stage.ErrorKind
		}
		r.Changed = r.Changed || stage.Changed
		if i == 0 {
			r.Commit, r.Branch = stage.Commit, stage.Branch
		}
		if stage.Commit != r.Commit {
			r.Commit = ""
		}
		if stage.Branch != r.Branch {
			r.Branch = ""
		}
	}
}

func severity(verdict Verdict) int {
	switch verdict {
	case "":
		return 0
	case Promoted, Removed, Changed:
		return 2
	case Differs:
		return 3
	case Failed:
		return 4
	default:
		return 1
	}
}
