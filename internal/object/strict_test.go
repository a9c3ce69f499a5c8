package object

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/tool"
)

const (
	header   = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n"
	manifest = header + "data:\n  hunter2: hunter2\n"
	flowItem = "{apiVersion: v1, kind: ConfigMap, metadata: {name: b}}"
	jsonItem = `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "b"}}`
	listOf   = "apiVersion: v1\nkind: List\nitems:\n- "
)

func utf16(text string, mark unicode.BOMPolicy) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, mark).NewEncoder().String(text)
	return encoded
}

// spellings are files that Parse takes, each with what ParseStrictly says against it.
var spellings = map[string]struct{ text, problem string }{
	"plain":                 {manifest, ""},
	"comments and CRLF":     {"# Ours.\r\n--- # Here.\r\n" + strings.ReplaceAll(manifest, "\n", "\r\n") + "---\r\n", ""},
	"quotes":                {header + `data: {"a": 'yes', b: "2020-01-01", c: '010'}`, ""},
	"numbers":               {header + "spec: {a: 010, b: 0x10, c: 1.0, d: 1e3, e: 1_000, f: ~}", ""},
	"JSON":                  {jsonItem, ""},
	"a byte order mark":     {"\ufeff" + manifest, ""},
	"UTF-16":                {utf16(manifest, unicode.UseBOM), ""},
	"an alias":              {header + "  labels: &l {a: b}\ndata: *l\n", ""},
	"a merge":               {header + "  labels: &l {a: b, c: d}\ndata:\n  <<: *l\n  a: e\n", ""},
	"a bare list":           {"kind: List\nitems:\n- " + flowItem, ""},
	"a list before another": {listOf + flowItem + "\n---\n" + manifest, ""},
	"a date in annotations": {header + "  annotations: {day: 2020-01-01}\n", ""},

	"a key twice":             {manifest + "  hunter2: other\n", "file:7: a key is set twice"},
	"a key twice in JSON":     {`{"kind": "Secret", ` + jsonItem[1:], "file:1: a key is set twice"},
	"a key twice in a list":   {listOf + "{kind: Pod, " + flowItem[1:], "file:4: a key is set twice"},
	"a key and its quotes":    {header + "data: {1: a, '1': b}", "a key is set twice"},
	"yes":                     {header + "immutable: yes\n", "differently"},
	"on as a key":             {header + "data: {on: a}\n", "differently"},
	"a date":                  {header + "data: {day: 2020-01-01}\n", "differently"},
	"a merge after its key":   {header + "  labels: &l {a: b}\ndata:\n  a: e\n  <<: *l\n", "differently"},
	"text after a separator":  {manifest + "--- " + flowItem + "\n", "kubectl refuses"},
	"a directive":             {"%YAML 1.1\n---\n" + manifest, "kubectl refuses"},
	"UTF-16 with no mark":     {utf16(manifest, unicode.IgnoreBOM), "kubectl refuses"},
	"two documents in UTF-16": {utf16(manifest+"---\n"+flowItem+"\n", unicode.UseBOM), "differently"},
	"two documents with CR":   {strings.ReplaceAll(manifest+"---\n"+flowItem+"\n", "\n", "\r"), "other documents"},
	"a second JSON object":    {jsonItem + "\n" + strings.Replace(jsonItem, `"b"`, `"c"`, 1), "other documents"},
}

func TestParseStrictly(t *testing.T) {
	for name, c := range spellings {
		objects, err := ParseStrictly("file", []byte(c.text))
		switch {
		case len(objects) == 0:
			t.Errorf("%s: no object was read: %v", name, err)
		case (err == nil) != (c.problem == ""):
			t.Errorf("%s: got %v, want %q", name, err, c.problem)
		case err != nil && (!strings.Contains(err.Error(), c.problem) || strings.Contains(err.Error(), "hunter2")):
			t.Errorf("%s: got %v, want %q and none of the file", name, err, c.problem)
		}
	}
}

func TestParseStrictlyTakesWhatTheRealToolsReadAlike(t *testing.T) {
	for name, c := range spellings {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			for file, text := range map[string]string{"kustomization.yaml": "resources: [file.yaml]", "file.yaml": c.text} {
				check.NoError(t, os.WriteFile(filepath.Join(dir, file), []byte(text), 0o600))
			}
			objects, err := ParseStrictly("file", []byte(c.text))
			agrees := func(program string, args ...string) bool {
				command := exec.CommandContext(t.Context(), tool.Path(t, program), args...)
				command.Dir, command.Env = dir, []string{"HOME=" + dir}
				printed, runErr := command.Output()
				read, readErr := AsKubectl(printed)
				return runErr == nil && readErr == nil && areEqual(objects, read)
			}
			// With --local, kubectl asks no server and prints what it read.
			alike := agrees("kustomize", "build", ".") &&
				agrees("kubectl", "patch", "--local", "--filename=file.yaml", "--type=merge", "--patch={}", "--output=json")
			if alike != (err == nil) {
				t.Errorf("the tools agree with Parse: %v, but ParseStrictly gave %v", alike, err)
			}
		})
	}
}

// Both tools read such an object, but no server has a place for it.
func TestAnObjectNeedsAnAPIVersion(t *testing.T) {
	_, err := ParseStrictly("file", []byte(strings.TrimPrefix(manifest, "apiVersion: v1\n")))
	if err == nil || !strings.Contains(err.Error(), "no apiVersion") {
		t.Errorf("got %v", err)
	}
}

func TestAnObjectWithOnlyAGenerateNameIsStillReadStrictly(t *testing.T) {
	const job = "# A hook.\napiVersion: batch/v1\nkind: Job\nmetadata: {generateName: a-}\n"
	if _, err := ParseStrictly("file", []byte(job)); err != nil {
		t.Error(err)
	}
	if _, err := ParseStrictly("file", []byte(job+"kind: Job\n")); err == nil {
		t.Error("a repeated key was taken")
	}
}

func FuzzParseStrictly(f *testing.F) {
	for _, c := range spellings {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		objects, err := ParseStrictly("file", []byte(text))
		if err == nil && len(objects) > 0 && IsEmptyToKustomize([]byte(text)) {
			t.Fatalf("Kustomize finds none of %d objects", len(objects))
		}
	})
}
