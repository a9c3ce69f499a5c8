package config

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
)

func addSeeds(f *testing.F) {
	for _, text := range samples {
		f.Add([]byte(text))
	}
	for _, text := range []string{"[a.b \"c\"]\nd = e\n", "[a]\nb = c\r\r\n", "[a\r\"b\"]\nc\n", "[.a]\nb\n", "[ \"a\"]\nb\n", "a\n"} {
		f.Add([]byte(text))
	}
	dir := gitserver.Init(f)
	gitserver.Git(f, dir, "remote", "add", "origin", "https://git.example.com/a.git")
	gitserver.Git(f, dir, "config", `url.a "b"\c.insteadOf`, " spaces; \"quotes\"\tand\nlines\\ ")
	written, err := os.ReadFile(filepath.Join(dir, ".git", "config"))
	check.NoError(f, err)
	f.Add(written)
}

// format writes settings back, with everything quoted.
func format(settings []Setting) []byte {
	inHeader := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	inValue := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	var text []byte
	for _, s := range settings {
		text = fmt.Appendf(text, "[%s \"%s\"]\n", s.Section, inHeader.Replace(s.Subsection))
		text = fmt.Appendf(text, "%s = \"%s\"\n", s.Key, inValue.Replace(s.Value))
	}
	return text
}

var onlyALineNumber = regexp.MustCompile(`^line [0-9]+ is malformed$`)

func FuzzParse(f *testing.F) {
	addSeeds(f)
	f.Add([]byte("[a]\nb = c" + strings.Repeat(" ", 20_000) + "d\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		var settings []Setting
		var err error
		check.MemoryWithin(t, 1<<20+500*len(data), func() { settings, err = Parse(data) })
		if err != nil {
			check.Equal(t, "the error quotes nothing", onlyALineNumber.MatchString(err.Error()), true)
			return
		}
		again, err := Parse(format(settings))
		check.NoError(t, err)
		check.Equal(t, "the settings, written and read again", again, settings)
	})
}

// Whatever git accepts must be read as git reads it. Accepting more does no harm.
func FuzzParseAgreesWithGit(f *testing.F) {
	addSeeds(f)
	dir := f.TempDir()
	// Git before 2.45 turns these into spaces inside a value.
	evenOut := strings.NewReplacer("\t", " ", "\r", " ").Replace
	f.Fuzz(func(t *testing.T, data []byte) {
		// Git's strings end at a NUL.
		text := strings.ReplaceAll(string(data), "\x00", "")
		gitserver.Write(t, dir, map[string]string{"config": text})
		listed, err := gitserver.Try(dir, "config", "--file=config", "--list", "--null")
		if err != nil {
			check.Error(t, err, "bad config line")
			return
		}
		var want []Setting
		for _, entry := range strings.FieldsFunc(listed, func(c rune) bool { return c == 0 }) {
			want = append(want, listedSetting(entry))
		}
		got, err := Parse([]byte(text))
		check.NoError(t, err)
		for _, settings := range [][]Setting{got, want} {
			for i := range settings {
				settings[i].Value = evenOut(settings[i].Value)
			}
		}
		check.Equal(t, "the settings", got, want)
	})
}

func listedSetting(entry string) Setting {
	name, value, hasValue := strings.Cut(entry, "\n")
	if !hasValue {
		value = "true"
	}
	dot := strings.LastIndex(name, ".")
	section, subsection, _ := strings.Cut(name[:max(dot, 0)], ".")
	return Setting{Section: section, Subsection: subsection, Key: name[dot+1:], Value: value}
}
