package drift

import (
	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/object"
)

// Result is how a cluster differs from a commit. Its lists follow the order of
// the input, and its exported fields hold no secret value.
type Result struct {
	// ReadOnly is true if any object was compared without a dry run because the
	// account or the server allowed none.
	ReadOnly bool
	// Checked counts the objects that were compared or found missing.
	Checked int
	Objects []Object
	// Unchecked objects must fail the run. NotCompared and Ignored entries need not.
	Unchecked   []Omission
	NotCompared []Omission
	Ignored     []Omission
	Warnings    []string

	committed []object.ID
	// temporary counts the Unchecked objects that the same run may be able to check later.
	temporary int
}

// Object is one object that drifted.
type Object struct {
	// ID has the namespace where the object was looked for.
	object.ID
	APIVersion string
	// Change is "changed" or "missing".
	Change string
	Fields []Field
	// Note says what the fields cannot.
	Note string

	subject *subject
}

// The values of Object.Change.
const (
	Changed = "changed"
	Missing = "missing"
)

// Field is one difference. It converts to step.FieldChange field for field.
type Field struct {
	Path string
	// Change is "added", "removed" or "changed", going from committed to live.
	Change string
	// Old is the committed value and New the live one. Both are nil where Hidden
	// is true or Diff is set.
	Old any
	New any
	// Hidden is true where the values are secret and left out.
	Hidden bool
	// Diff is a unified line diff of long text.
	Diff string
	// Manager and Time, in RFC 3339, say who set the live value. The cluster
	// records neither for a removal or a scale to zero, and no time for any scale.
	Manager string
	Time    string
	Note    string
}

// Omission is an object or a field that was left out.
type Omission struct {
	// Object is like "Deployment shop/web".
	Object string
	// Path is empty for the whole object.
	Path   string
	Reason string
}

// leaveUnchecked is for the result of one object. Only reason is shown, since cause may quote a secret.
func (r *Result) leaveUnchecked(s *subject, reason string, cause error) {
	r.Checked, r.Unchecked = 0, s.omit(nil, reason)
	if fault.KindOf(cause) == fault.Temporary {
		r.temporary = 1
	}
}

func (r *Result) add(part *Result) {
	r.ReadOnly = r.ReadOnly || part.ReadOnly
	r.Checked += part.Checked
	r.temporary += part.temporary
	r.Objects = append(r.Objects, part.Objects...)
	r.Unchecked = append(r.Unchecked, part.Unchecked...)
	r.NotCompared = append(r.NotCompared, part.NotCompared...)
	r.Ignored = append(r.Ignored, part.Ignored...)
	r.Warnings = append(r.Warnings, part.Warnings...)
}
