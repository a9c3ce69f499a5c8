package transport

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	shlex "github.com/anmitsu/go-shlex"
)

// commandFiles are the files that git's own SSH command names, as actions/checkout leaves one behind.
type commandFiles struct{ keys, knownHosts []string }

// commandFiles reads GIT_SSH_COMMAND or core.sshCommand, and never runs it. One that is not plain words says nothing.
func (d *sshDialer) commandFiles() commandFiles {
	words, err := shlex.Split(cmp.Or(d.opts.env("GIT_SSH_COMMAND"), d.config.Get("core", "", "sshcommand")), true)
	if err != nil {
		return commandFiles{}
	}
	var files commandFiles
	for _, key := range flagValues(words, "-i") {
		files.keys = append(files.keys, d.commandPath(key))
	}
	for _, option := range flagValues(words, "-o") {
		end := strings.IndexAny(option, "= \t")
		if end < 0 {
			continue
		}
		value := strings.TrimLeft(option[end:], "= \t")
		switch strings.ToLower(option[:end]) {
		case "identityfile":
			files.keys = append(files.keys, d.commandPath(value))
		case "userknownhostsfile":
			for _, file := range strings.Fields(value) {
				files.knownHosts = append(files.knownHosts, d.commandPath(file))
			}
		}
	}
	return files
}

// flagValues takes both "-i FILE" and "-iFILE".
func flagValues(words []string, flag string) []string {
	var values []string
	for i, word := range words {
		value, isFlag := strings.CutPrefix(word, flag)
		switch {
		case isFlag && value != "":
			values = append(values, value)
		case isFlag && i+1 < len(words):
			values = append(values, words[i+1])
		}
	}
	return values
}

// commandPath does what git's shell would: it fills in variables and "~", and starts at the checkout's top.
func (d *sshDialer) commandPath(word string) string {
	path := d.config.Expand(os.Expand(word, d.opts.env))
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(d.base, path)
}
