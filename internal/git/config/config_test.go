package config

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
)

// samples are files that git accepts.
var samples = []string{
	"[user]\r\n\tname = A B\r\n",
	"\xef\xbb\xbf[user]\nname=\"  A ; B \" # comment",
	"[user] name = one line\n",
	"[branch.main]\nremote = origin\n",
	"[credential \"\"]\nhelper =\n",
	"[core]\neditor = \"\\\"C:\\\\Program Files\\\\e.exe\\\" -w\"\n",
	"[alias]\nx = a \\\n  b\ny = a\\tb\\n\n",
	"[url \"a\\\"b\\\\c\\d\"]\ninsteadOf = x\n",
	"[3way-tool]\nkey-2 = caf\xe9\n",
}

func TestConfigurationReadsAsInGit(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	file := filepath.Join(dir, "config")
	for _, text := range samples {
		gitserver.Write(t, dir, map[string]string{"config": text})
		c := &Config{}
		if err := c.read(file, 0); err != nil {
			t.Errorf("%q: %v", text, err)
			continue
		}
		got := ""
		for _, s := range c.Settings {
			got += strings.TrimSuffix(s.Section+"."+s.Subsection, ".") + "." + s.Key + "\n" + s.Value + "\x00"
		}
		check.Equal(t, text, got, strings.ReplaceAll(gitserver.Git(t, dir, "config", "--file", file, "--list", "--null"), "..", "."))
	}
	for _, text := range []string{"[http]\nextraheader = \"" + gitserver.Token + "\n", "[http]\n" + gitserver.Token + ": x\n", "\n[http"} {
		gitserver.Write(t, dir, map[string]string{"config": text})
		check.Error(t, (&Config{}).read(file, 0), file, "line 2")
	}
}

func TestTheStrongestSettingWins(t *testing.T) {
	t.Parallel()
	home, dir := gitserver.TempDir(t), gitserver.TempDir(t)
	gitserver.Write(t, home, map[string]string{
		".config/git/config": "[a]\nb = xdg\n",
		".gitconfig":         "[a]\nb = home\n[includeIf \"onbranch:stage/\"]\npath = stage\n[includeIf \"onbranch:main\"]\npath = main\n",
		"stage":              "[a]\nb = included\n",
		"main":               "[a]\nb = wrong\n",
	})
	gitserver.Write(t, dir, map[string]string{"config": "[a]\nb = local\n"})
	env := map[string]string{"HOME": home, "GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "A.B", "GIT_CONFIG_VALUE_0": "environment"}
	c, err := Load(gitserver.Getenv(env), &Repository{Own: dir, Common: dir, Branch: func() string { return "stage/prod" }})
	check.NoError(t, err)
	check.Equal(t, "all", c.All("a", "", "b"), []string{"xdg", "home", "included", "local", "environment"})
	check.Equal(t, "the strongest", c.Get("a", "", "b"), "environment")

	gitserver.Write(t, home, map[string]string{".gitconfig": "[include]\npath = .gitconfig\n"})
	_, err = Load(gitserver.Getenv(env), nil)
	check.Error(t, err, "includes itself")
}

func TestAddressesAreRewrittenByTheLongestMatch(t *testing.T) {
	t.Parallel()
	settings, err := Parse([]byte("[url \"short/\"]\ninsteadOf = a:\n[url \"long/\"]\ninsteadOf = a:b/\n[url \"push/\"]\npushInsteadOf = a:c/\n"))
	check.NoError(t, err)
	c := &Config{Settings: settings}
	got := []string{c.Rewrite("a:b/x", "insteadof"), c.Rewrite("a:c/x", "insteadof"), c.PushAddress("a:c/x"), c.PushAddress("a:b/x"), c.PushAddress("other")}
	check.Equal(t, "addresses", got, []string{"long/x", "short/c/x", "push/x", "long/x", "other"})
}
