// Package options holds the one table of options, and reads them from flags,
// RENDERGATE_* variables, configuration documents and HTTP requests.
package options

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/rendergate/rendergate/step"
)

// The commands that options belong to.
const (
	Render   = "render"
	Promote  = "promote"
	Verify   = "verify"
	Diff     = "diff"
	Drift    = "drift"
	Stages   = "stages"
	Report   = "report"
	Status   = "status"
	Rollback = "rollback"
	Remove   = "remove"
	Values   = "values"
)

// Commits reports whether a command moves a branch.
func Commits(command string) bool { return slices.Contains(committing(), command) }

// Run is one command with all its options.
type Run struct {
	Command string
	Config  step.Config
	// Output is "text", "json", "markdown", or empty for text.
	Output  string
	Verbose bool
	// ReportFile, if set, also gets the result as JSON.
	ReportFile string
	// Files are the reports to merge.
	Files []string

	// credentials maps the variables that libraries read to what the run gave for them.
	credentials map[string]string
}

// Kind is the type of an option's value.
type Kind string

// The kinds. A List is a flag that repeats.
const (
	String   Kind = "string"
	List     Kind = "list"
	Bool     Kind = "boolean"
	Int      Kind = "integer"
	Number   Kind = "number"
	Duration Kind = "duration"
)

// Option is one row of the table.
type Option struct {
	// Key is the name in documents and requests, such as chartVersion.
	Key string
	// Value names the flag's argument in help, such as DIR.
	Value string
	Help  string
	// Choices, if any, are the only values allowed.
	Choices  []string
	Commands []string
	// HTTP is true if a server's caller may send the option.
	HTTP bool
	// NoFlag is true for a command's arguments and for credentials, which a flag
	// would show to every user of the machine.
	NoFlag bool
	// Credential is the variable through which the libraries get the value. It
	// is empty for an option that is not a credential.
	Credential string

	// field gives the address of the value in a run. Credentials have none.
	field func(*Run) any
	// marks are texts of which a credential's plain form holds one. They tell
	// it from base64.
	marks []string
}

// Name is the flag's and the Action input's name, such as chart-version.
func (o Option) Name() string {
	var name strings.Builder
	for _, letter := range o.Key {
		if unicode.IsUpper(letter) {
			name.WriteByte('-')
		}
		name.WriteRune(unicode.ToLower(letter))
	}
	return name.String()
}

// Variable is the environment variable, such as RENDERGATE_CHART_VERSION.
func (o Option) Variable() string {
	return variablePrefix + strings.ToUpper(strings.ReplaceAll(o.Name(), "-", "_"))
}

// Kind is the type of the option's value.
func (o Option) Kind() Kind {
	if o.field == nil {
		return String
	}
	switch o.field(&Run{}).(type) {
	case *[]string:
		return List
	case *bool:
		return Bool
	case *int:
		return Int
	case *float64:
		return Number
	case *time.Duration:
		return Duration
	default:
		return String
	}
}

// TakenBy reports whether a command has the option.
func (o Option) TakenBy(command string) bool { return slices.Contains(o.Commands, command) }

// Check refuses a run that lacks what its command needs. Conflicts between
// options are for package step to find.
func (r *Run) Check() error {
	config := &r.Config
	switch {
	case slices.Contains(config.Stages, ""):
		return errors.New("a stage's path is empty; check the variable or expression that gives it")
	case len(config.Stages) == 0 && slices.Contains(rendering(), r.Command):
		return fmt.Errorf("%s needs one or more stages: folders with a kustomization, which `rendergate stages` lists", r.Command)
	case len(config.Out) > 1 && !slices.Contains([]string{Drift, Status, Remove}, r.Command):
		return fmt.Errorf("%s takes one out path; for several stages, put {path} or {app}/{stage} in it", r.Command)
	case len(config.Stages) > 1 && r.Command == Stages:
		return errors.New("stages searches one folder; name the one that holds them all")
	case r.Command == Diff && config.Base == "":
		return errors.New("diff needs a base to compare with, such as --base origin/main")
	case r.Command == Report && len(r.Files) == 0:
		return errors.New("report needs one or more files, written by runs with --output json")
	}
	return nil
}

// UseEnvironment sets Config.Getenv to give the run's credentials, and
// otherwise what getenv gives. Nil means os.Getenv.
func (r *Run) UseEnvironment(getenv func(string) string) {
	if getenv == nil {
		getenv = os.Getenv
	}
	credentials := r.credentials
	r.Config.Getenv = func(name string) string {
		if value, given := credentials[name]; given {
			return value
		}
		return getenv(name)
	}
}
