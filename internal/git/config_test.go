package git

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/test/gitserver"
)

func TestConfigurationReadsAsInGit(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	file := filepath.Join(dir, "config")
	for _, text := range []string{
		"[user]\r\n\tname = A B\r\n",
		"\xef\xbb\xbf[user]\nname=\"  A ; B \" # comment",
		"[user] name = one line\n",
		"[branch.main]\nremote = origin\n",
		"[credential \"\"]\nhelper =\n",
		"[core]\neditor = \"\\\"C:\\\\Program Files\\\\e.exe\\\" -w\"\n",
		"[alias]\nx = a \\\n  b\ny = a\\tb\\n\n",
		"[url \"a\\\"b\\\\c\\d\"]\ninsteadOf = x\n",
		"[3way-tool]\nkey-2 = caf\xe9\n",
	} {
		gitserver.Write(t, dir, files{"config": text})
		c := &config{}
		if err := c.read(file, 0); err != nil {
			t.Errorf("%q: %v", text, err)
			continue
		}
		got := ""
		for _, s := range c.settings {
			got += strings.TrimSuffix(s.section+"."+s.subsection, ".") + "." + s.key + "\n" + s.value + "\x00"
		}
		equal(t, text, got, strings.ReplaceAll(git(t, dir, "config", "--file", file, "--list", "--null"), "..", "."))
	}
	for _, text := range []string{"[http]\nextraheader = \"" + gitserver.Token + "\n", "[http]\n" + gitserver.Token + ": x\n", "\n[http"} {
		gitserver.Write(t, dir, files{"config": text})
		failsWith(t, (&config{}).read(file, 0), file, "line 2")
	}
}
