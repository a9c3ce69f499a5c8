package docs

import (
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/harness"
)

// otherPrograms may be shown with flags of their own in a line of text.
var otherPrograms = []string{
	"age", "age-keygen", "argocd", "docker", "flux", "gh", "git", "go", "gpg", "helm", "kubectl", "kubeseal", "kustomize", "sops",
}

// otherFlags are those of other programs that the text names on their own.
var otherFlags = []string{
	"--encrypted-regex", // sops
	"--fetch-cert",      // kubeseal
	"--ignore-mac",      // sops
	"--server-side",     // kubectl
	"--template-args",   // helmfile
	"--values",          // helm
}

// vocabulary is what the docs may name.
type vocabulary struct {
	// flags has each command's flags, and the program's own under "".
	flags       map[string][]string
	makeTargets []string
}

// readVocabulary asks the program, as a shell does to complete a word.
func readVocabulary(t *testing.T) vocabulary {
	t.Helper()
	program := harness.In(t, t.TempDir())
	complete := func(words ...string) []string {
		offered := program.Run(0, append([]string{"__complete"}, words...)...).Stdout
		return regexp.MustCompile(`(?m)^[a-z-]+`).FindAllString(offered, -1)
	}
	v := vocabulary{flags: map[string][]string{"": complete("--")}}
	for _, command := range complete("") {
		v.flags[command] = complete(command, "--")
	}
	makefile := check.Value(fs.ReadFile(repository(), "Makefile"))(t)
	for _, rule := range regexp.MustCompile(`(?m)^([a-z-]+):`).FindAllSubmatch(makefile, -1) {
		v.makeTargets = append(v.makeTargets, string(rule[1]))
	}
	return v
}

var (
	flagName        = regexp.MustCompile(`(?:^|[\s\[(])(--[a-zA-Z][\w-]*)`)
	plainWord       = regexp.MustCompile(`^[a-z][a-z-]*$`)
	quotedOrComment = regexp.MustCompile(`'[^'\n]*'|"[^"\n]*"|(?m:(?:^|\s)#.*)`)
	commandEnd      = regexp.MustCompile(`[|;&()\n]`)
	// beforeProgram is a prompt, a variable, a list's dash or a label such as "Fix:".
	beforeProgram = regexp.MustCompile(`^(\$|-|if|then|do|\w+=.*|\w+:)$`)
	// ourProgram is its name, a path to it or its image.
	ourProgram = regexp.MustCompile(`^(\S*/)?rendergate(:\S+)?$`)
)

// commandsIn splits shell text into commands, and each into words from its program on.
func commandsIn(code string) [][]string {
	code = strings.ReplaceAll(code, "\\\n", " ")
	code = quotedOrComment.ReplaceAllString(code, "''")
	var commands [][]string
	for _, command := range commandEnd.Split(code, -1) {
		words := strings.Fields(command)
		for len(words) > 0 && beforeProgram.MatchString(words[0]) {
			words = words[1:]
		}
		if len(words) > 0 {
			commands = append(commands, words)
		}
	}
	return commands
}

func flagsIn(words ...string) []string {
	var flags []string
	for _, match := range flagName.FindAllStringSubmatch(strings.Join(words, " "), -1) {
		flags = append(flags, match[1])
	}
	return flags
}

// mistakes lists what a page names that does not exist.
func (v vocabulary) mistakes(p page) []string {
	found := v.checkLoneFlags(p.prose)
	for _, span := range p.spans {
		for _, words := range commandsIn(span) {
			found = append(found, v.checkSpan(words)...)
		}
	}
	for _, b := range p.blocks {
		for _, words := range commandsIn(b.text) {
			found = append(found, v.checkCommandLine(words)...)
		}
	}
	return found
}

// checkSpan checks code within a sentence, which may leave out the program or the command.
func (v vocabulary) checkSpan(words []string) []string {
	first := words[0]
	switch {
	case v.isCommand(first):
		return v.checkArguments(words)
	case ourProgram.MatchString(first), first == "make", slices.Contains(otherPrograms, first):
		return v.checkCommandLine(words)
	case plainWord.MatchString(first) && len(flagsIn(words...)) > 0:
		return []string{first + " is neither a command nor one of otherPrograms"}
	}
	return v.checkLoneFlags(words)
}

// checkCommandLine checks a command that starts with its program.
func (v vocabulary) checkCommandLine(words []string) []string {
	program, arguments := words[0], words[1:]
	if len(arguments) == 0 {
		return nil
	}
	if program == "rendergate" {
		return v.checkArguments(arguments)
	}
	if target := arguments[0]; program == "make" && plainWord.MatchString(target) && !slices.Contains(v.makeTargets, target) {
		return []string{"make has no target " + target}
	}
	// Ours may be run by its path, or by another program, as in docker run.
	for i, word := range arguments {
		if ourProgram.MatchString(words[i]) && v.isCommand(word) {
			return v.checkArguments(arguments[i:])
		}
	}
	return nil
}

// checkArguments checks what follows rendergate's name.
func (v vocabulary) checkArguments(arguments []string) []string {
	command := arguments[0]
	switch {
	case strings.HasPrefix(command, "-"):
		command = ""
	case !plainWord.MatchString(command): // A placeholder, such as COMMAND.
		return v.checkLoneFlags(arguments)
	case !v.isCommand(command):
		return []string{"there is no command " + command}
	}
	var found []string
	for _, flag := range flagsIn(arguments...) {
		if !slices.Contains(v.flags[command], flag) {
			found = append(found, fmt.Sprintf("%s takes no %s", strings.TrimSpace("rendergate "+command), flag))
		}
	}
	return found
}

// checkLoneFlags checks flags that are shown with no command.
func (v vocabulary) checkLoneFlags(words []string) []string {
	known := slices.Clone(otherFlags)
	for _, flags := range v.flags {
		known = append(known, flags...)
	}
	var found []string
	for _, flag := range flagsIn(words...) {
		if !slices.Contains(known, flag) {
			found = append(found, flag+" is neither a flag nor one of otherFlags")
		}
	}
	return found
}

func (v vocabulary) isCommand(word string) bool {
	_, exists := v.flags[word]
	return exists
}

func TestEveryCommandAndFlagExists(t *testing.T) {
	v := readVocabulary(t)
	for name, p := range pagesIn(t, repository()) {
		for _, mistake := range v.mistakes(p) {
			t.Errorf("%s: %s", name, mistake)
		}
	}

	t.Run("mistakes are found", func(t *testing.T) {
		sh := func(code string) string { return "```sh\n" + code + "\n```" }
		for markdown, want := range map[string]string{
			sh("rendergate promot web"):                                       "there is no command promot",
			sh("rendergate verify web \\\n  --push"):                          "rendergate verify takes no --push",
			sh(`KEY="$(cat key)" rendergate verify --out '{app}' --adopt`):    "rendergate verify takes no --adopt",
			sh("git pull --rebase && rendergate status --histroy=true"):       "rendergate status takes no --histroy",
			sh("docker run --rm example.com/rendergate:v1 drift --offline"):   "rendergate drift takes no --offline",
			"1. Run:\n\n   ```sh\n   rendergate serve --port 80\n   ```":      "rendergate serve takes no --port",
			"```text\nFix: rendergate promote web --force\n```":               "rendergate promote takes no --force",
			"Run `rollback\n--source REF`.":                                   "rendergate rollback takes no --source",
			"Run `rendergate --verbose`.":                                     "rendergate takes no --verbose",
			"Run `undo --push`.":                                              "undo is neither a command nor one of otherPrograms",
			"| Flag |\n| --- |\n| `--gone DIR` |":                             "--gone is neither a flag nor one of otherFlags",
			"Pass --gone to it.":                                              "--gone is neither a flag nor one of otherFlags",
			"Run `make everything`.":                                          "make has no target everything",
			sh("rendergate render web --offline | kubectl apply --prune"):     "",
			sh("rendergate promote web --message 'No --gone' # or --neither"): "",
			sh("kubectl --namespace rendergate get pods --watch"):             "",
			"`git push --force`, `rendergate --version`, `verify --drift`":    "",
		} {
			check.Equal(t, markdown, strings.Join(v.mistakes(parsePage([]byte(markdown))), "; "), want)
		}
	})
}
