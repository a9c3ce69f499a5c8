package sops

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/tool"
)

func TestTheDocumentedArgoCDPluginDecryptsAFolder(t *testing.T) {
	page := check.Value(os.ReadFile(filepath.Join(tool.Repository(), "docs", "sops.md")))(t)
	configMap := regexp.MustCompile("(?s)```yaml\n(apiVersion: v1\nkind: ConfigMap\n.*?)```").FindSubmatch(page)
	if configMap == nil {
		t.Fatal("the page has no plugin")
	}
	generate := object.Map(parse(t, object.Text(parse(t, configMap[1]).Fields(), "data", "plugin.yaml")).Fields(), "spec", "generate")
	var argv []string
	for _, word := range append(object.List(generate, "command"), object.List(generate, "args")...) {
		argv = append(argv, word.(string))
	}

	p, dir := newParty(t), t.TempDir()
	secret, other := parse(t, simpleSecret), parse(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}\n")
	writeFile(t, filepath.Join(dir, "a.yaml"), string(check.Value(Encrypt(secret, to(t, p)))(t).YAML))
	writeFile(t, filepath.Join(dir, "b.yaml"), string(other.YAML))
	writeFile(t, filepath.Join(dir, ".rendergate.lock"), "not: a manifest\n")
	run := func(as party) ([]byte, error) {
		cmd := exec.Command(argv[0], argv[1:]...)
		path := filepath.Dir(tool.Path(t, "sops")) + string(os.PathListSeparator) + os.Getenv("PATH")
		cmd.Dir, cmd.Env = dir, []string{"PATH=" + path, "HOME=" + dir, "SOPS_AGE_KEY=" + as.identity}
		return cmd.Output()
	}
	printed := check.Value(object.Parse("plugin", check.Value(run(p))(t)))(t)
	if changes := diff.Objects([]*object.Object{secret, other}, printed); len(changes) > 0 {
		t.Errorf("got %v", changes)
	}
	if _, err := run(newParty(t)); err == nil {
		t.Error("the plugin must fail without the key, or Argo CD would prune the Secret")
	}
}
