package options

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// AddFlags gives a flag set the options of run.Command, which parsing stores in run.
func AddFlags(flags *pflag.FlagSet, run *Run) {
	flags.SortFlags = false
	for _, option := range All() {
		if option.NoFlag || !option.TakenBy(run.Command) {
			continue
		}
		if option.Kind() == Bool {
			flags.BoolVar(option.field(run).(*bool), option.Name(), false, option.Help)
			continue
		}
		flags.Var(&flagValue{option, run}, option.Name(), option.FlagHelp())
	}
}

// FlagHelp is Describe, and says whether the flag repeats.
func (o Option) FlagHelp() string {
	if o.Kind() == List && o.Key != "out" {
		return o.Describe() + " Repeats."
	}
	return o.Describe()
}

// Describe gives the help, with the choices if there are any.
func (o Option) Describe() string {
	if len(o.Choices) == 0 {
		return o.Help
	}
	what, fallback, hasDefault := strings.Cut(o.Help, " Default: ")
	text := strings.TrimSuffix(what, ".") + ": " + joinWords(o.Choices, "or") + "."
	if hasDefault {
		text += " Default: " + fallback
	}
	return text
}

// flagValue, unlike pflag's slices, never splits at commas, which --set needs.
type flagValue struct {
	option Option
	run    *Run
}

func (v *flagValue) String() string { return "" }

func (v *flagValue) Type() string { return v.option.Value }

func (v *flagValue) Set(text string) error {
	// An unset shell variable must not turn --context "$PROD" into the current context.
	if text == "" {
		return errors.New("is empty; give it a value, or leave it out")
	}
	if v.option.Key == "kubeconfig" && (len(text) > maxPathLength || strings.Contains(text, "\n")) {
		return errors.New("takes a path; only `rendergate step` takes a kubeconfig's content")
	}
	return v.option.setText(v.run, text)
}

// ExplainFlagError rewords pflag's errors to show the fix, and to leave out
// values, which may be secret.
func ExplainFlagError(command string, err error) error {
	var invalid *pflag.InvalidValueError
	if errors.As(err, &invalid) {
		if _, isOurs := invalid.GetFlag().Value.(*flagValue); isOurs {
			return fmt.Errorf("--%s %w", invalid.GetFlag().Name, invalid.Unwrap())
		}
		return fmt.Errorf("--%s is not given a valid %s", invalid.GetFlag().Name, invalid.GetFlag().Value.Type())
	}
	var unknown *pflag.NotExistError
	if !errors.As(err, &unknown) {
		return err
	}
	name := unknown.GetSpecifiedName()
	if unknown.GetSpecifiedShortnames() != "" {
		return fmt.Errorf("unknown flag -%s; flags have long names, which `rendergate help %s` lists", name, command)
	}
	var flags []string
	for _, option := range All() {
		switch {
		case option.Name() == name && option.Credential != "":
			return fmt.Errorf("--%s is not a flag, since other users can read a command line; set %s", name, option.Variable())
		case option.Name() == name && !option.NoFlag && slices.Contains(Commands(), command):
			return fmt.Errorf("--%s is a flag of %s, not of %s", name, joinWords(option.Commands, "and"), command)
		case !option.NoFlag && option.TakenBy(command):
			flags = append(flags, "--"+option.Name())
		}
	}
	advice := suggestion(name, flags)
	if advice == "" {
		advice = "; see `" + strings.TrimSpace("rendergate help "+command) + "`"
	}
	return fmt.Errorf("unknown flag --%s%s", showable(name), advice)
}
