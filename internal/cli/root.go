package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rendergate/rendergate/internal/options"
)

func (p *program) run(ctx context.Context, args []string) int {
	root := p.rootCommand()
	// Never nil, for which cobra would read the process's own arguments.
	root.SetArgs(append([]string{}, args...))
	command := root
	err := recovering(func() (err error) {
		command, err = root.ExecuteContextC(ctx)
		return err
	})
	if err != nil {
		run := &options.Run{Command: commandName(command), Output: formatIn(args)}
		return p.show(run, failure(run, err)).result.ExitStatus()
	}
	return p.status
}

func (p *program) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use: "rendergate", Long: rootHelp, Example: rootExamples,
		Version:       versions(p.version),
		SilenceErrors: true, SilenceUsage: true, SuggestionsMinimumDistance: 2,
		Args: cobra.ArbitraryArgs,
		// Help with status 0 would let a script whose command went missing pass the gate.
		RunE: func(root *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("no command was given; `rendergate help` lists them")
			}
			return unknownCommand(root, args[0])
		},
	}
	root.SetIn(p.stdin)
	root.SetOut(p.stdout)
	root.SetErr(p.stderr)
	root.SetVersionTemplate("{{.Version}}")
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		if args := command.Flags().Args(); command == root && len(args) > 0 {
			return unknownCommand(root, args[0])
		}
		return options.ExplainFlagError(commandName(command), err)
	})
	for _, name := range options.Commands() {
		root.AddCommand(p.useCase(name))
	}
	root.AddCommand(p.stepCommand(), p.serveCommand(), p.jobCommand())
	refuseUnknownTopics(root)
	return root
}

// refuseUnknownTopics makes cobra's own commands fail on a wrong argument, for
// which they would print help and exit 0.
func refuseUnknownTopics(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, command := range root.Commands() {
		switch command.Name() {
		case "help":
			command.Args = func(_ *cobra.Command, args []string) error {
				if topic, _, _ := root.Find(args); len(args) > 0 && topic == root {
					return unknownCommand(root, args[0])
				}
				return nil
			}
		case "completion":
			command.Args = cobra.ArbitraryArgs
			command.RunE = func(*cobra.Command, []string) error {
				return errors.New("completion needs a shell: bash, zsh, fish or powershell")
			}
		}
	}
}

func unknownCommand(root *cobra.Command, name string) error {
	if near := root.SuggestionsFor(name); len(near) > 0 {
		return fmt.Errorf("unknown command %q; did you mean %s?", name, near[0])
	}
	return fmt.Errorf("unknown command %q; `rendergate help` lists the commands", name)
}

func commandName(command *cobra.Command) string {
	if !command.HasParent() {
		return ""
	}
	return command.Name()
}

// useCase makes a command whose flags come from the table of options.
func (p *program) useCase(name string) *cobra.Command {
	run := &options.Run{Command: name}
	command := describe(name)
	command.RunE = func(command *cobra.Command, args []string) error {
		if name == options.Report {
			run.Files = args
		} else {
			run.Config.Stages = args
		}
		err := run.Check()
		if err == nil {
			err = run.ReadCredentials(p.getenv)
		}
		p.status = p.perform(command.Context(), run, err).result.ExitStatus()
		return nil
	}
	options.AddFlags(command.Flags(), run)
	addCompletion(command)
	return command
}

func addCompletion(command *cobra.Command) {
	folders := cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	if command.Name() != options.Report {
		command.ValidArgsFunction = folders
	}
	for _, option := range options.All() {
		if command.Flags().Lookup(option.Name()) == nil || option.Value == "FILE" || option.Kind() == options.Bool {
			continue
		}
		complete := cobra.FixedCompletions(option.Choices, cobra.ShellCompDirectiveNoFileComp)
		if option.Value == "DIR" || option.Value == "PATH" {
			complete = folders
		}
		// This fails only for a flag that is missing or already has a completion.
		_ = command.RegisterFlagCompletionFunc(option.Name(), complete)
	}
}

// formatIn finds --output json in a command line that could not be parsed.
func formatIn(args []string) string {
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	format := ""
	for i, arg := range args {
		if value, isJoined := strings.CutPrefix(arg, "--output="); isJoined {
			format = value
		} else if arg == "--output" && i+1 < len(args) {
			format = args[i+1]
		}
	}
	if format != "json" && format != "markdown" {
		return ""
	}
	return format
}
