package inputs

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"filippo.io/age"

	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/test/apiserver"
	"github.com/rendergate/rendergate/test/harness"
	"github.com/rendergate/rendergate/test/tool"
)

func from(references ...string) string {
	return "charts:\n- valuesFrom:\n  - {" + strings.Join(references, "}\n  - {") + "}\n"
}

// holding is a ConfigMap with values.
func holding(name, text string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s, namespace: NS}\ndata: {values.yaml: %q}\n---\n", name, text)
}

func TestValuesFromTheCluster(t *testing.T) {
	t.Parallel()
	live(t, "from-elsewhere", holding("tuning", "size: 3"))
	cluster := live(t, "from", holding("tuning", "{size: 2, list: [a, b]}")+holding("tuning-production", "size: 8")+holding("tuning-extra-2222222222", "size: 9")+`apiVersion: v1
kind: Secret
metadata: {name: keys, namespace: NS}
stringData: {other.yaml: "list: [c]", number: "7", quoted: "'7'", braces: "{a,b}", odd: '{a\,b}=[c]\', json: '{"a": 1, "b": "hunter2"},c', broken: "a: [hunter2"}
`)
	for name, test := range map[string]struct {
		settings string
		files    files
		want     string
		says     []string
	}{
		"in order":        {settings: from("kind: ConfigMap, name: tuning", "kind: Secret, name: keys, valuesKey: other.yaml"), want: `{"size":2,"list":["c"]}`},
		"other namespace": {settings: from("kind: ConfigMap, name: tuning, namespace: from-elsewhere"), want: `{"size":3}`},
		"target paths": {
			settings: from("kind: Secret, name: keys, valuesKey: number, targetPath: a.b", "kind: Secret, name: keys, valuesKey: quoted, targetPath: size",
				"kind: Secret, name: keys, valuesKey: braces, targetPath: list", "kind: Secret, name: keys, valuesKey: json, targetPath: whole, literal: true"),
			want: `{"a":{"b":7},"size":"7","list":["a","b"],"whole":"{\"a\": 1, \"b\": \"hunter2\"},c"}`,
		},
		"literal at an escaped path": {
			settings: from(`kind: Secret, name: keys, valuesKey: odd, targetPath: 'ann.example\.com/allow', literal: true`,
				"kind: Secret, name: keys, valuesKey: number, targetPath: 'list[0]', literal: true", "kind: Secret, name: keys, valuesKey: quoted, targetPath: size, literal: true"),
			want: `{"ann":{"example.com/allow":"{a\\,b}=[c]\\"},"list":["7"],"size":"'7'"}`,
		},
		"optional": {
			settings: from("kind: Secret, name: none, optional: true", "kind: Secret, name: keys, optional: true", "kind: ConfigMap, name: tuning, hashed: true, optional: true"),
			want:     `{"size":1}`,
		},
		"own object first, as patched": {
			settings: from("kind: ConfigMap, name: tuning"), want: `{"size":5}`,
			files: files{
				kustomization:       "resources: [../../base, own.yaml]\npatches: [{target: {name: tuning}, patch: '- {op: replace, path: /data/values.yaml, value: \"size: 5\"}'}]",
				stage + "/own.yaml": strings.ReplaceAll(holding("tuning", "size: 4"), "NS", "from"),
			},
		},
		"own object that is not output": {
			settings: from("kind: ConfigMap, name: local, hashed: true"), want: `{"size":6}`,
			files: files{kustomization: onBase + `configMapGenerator:
- {name: local, literals: ['values.yaml=size: 0'], options: {annotations: {config.kubernetes.io/local-config: 'true'}}}
patches:
- patch: '{apiVersion: v1, kind: ConfigMap, metadata: {name: local}, data: {values.yaml: "size: 6"}}'`},
		},
		"own object that a patch deletes": {
			settings: from("kind: ConfigMap, name: tuning"), want: `{"size":2,"list":["a","b"]}`,
			files: files{
				kustomization:       "resources: [../../base, own.yaml]\npatches: [{target: {name: tuning}, patch: '{$patch: delete, kind: ConfigMap, metadata: {name: tuning}}'}]",
				stage + "/own.yaml": strings.ReplaceAll(holding("tuning", "size: 4"), "NS", "from"),
			},
		},
		"own object of the same name in another namespace": {
			settings: from("kind: ConfigMap, name: tuning, namespace: from-elsewhere"), want: `{"size":3}`,
			files: files{kustomization: onBase + "configMapGenerator: [{name: tuning, literals: ['values.yaml=size: 4'], options: {disableNameSuffixHash: true}}]"},
		},
		"object that a chart makes": {
			settings: from("kind: ConfigMap, name: made"), want: `{"size":7}`,
			files: files{harness.ChartDir + "templates/made.yaml": strings.ReplaceAll(holding("made", "size: 7"), "NS", "from")},
		},
		"missing object":         {settings: from("kind: ConfigMap, name: none"), says: []string{settings, "ConfigMap from/none", "optional: true"}},
		"missing key":            {settings: from("kind: Secret, name: keys"), says: []string{`no key "values.yaml"`}},
		"near names":             {settings: from("kind: ConfigMap, name: tuning, hashed: true"), says: []string{"tuning-<hash>"}},
		"broken though optional": {settings: from("kind: Secret, name: keys, valuesKey: broken, optional: true"), says: []string{"Secret from/keys", "invalid YAML"}},
		"commas":                 {settings: from("kind: Secret, name: keys, valuesKey: json, targetPath: a"), says: []string{"literal: true"}},
		"no namespace":           {settings: from("kind: ConfigMap, name: tuning"), files: files{base: "helmCharts: [{name: web}]"}, says: []string{"nobody declared", "--namespace"}},
	} {
		t.Run(name, func(t *testing.T) {
			repo := folder(t, app("from", test.files))
			if repo.Write(files{settings: test.settings}); test.want != "" {
				wantValues(t, repo.Run(0, args("render", cluster)...), "web", test.want)
				return
			}
			t.Log(repo.Run(2, args("render", cluster)...).Says(test.says...).Lacks("hunter2").Stderr)
		})
	}
	t.Run("optional does not forgive a refusal", func(t *testing.T) {
		account := harness.Cluster(t).User(t, apiserver.Rule{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"get"}})
		folder(t, app("from", files{settings: from("kind: ConfigMap, name: tuning, hashed: true, optional: true")})).
			Run(2, args("render", "--kubeconfig", account)...).Says(settings, "configmaps", "list")
	})
	t.Run("a cluster Secret is secret material", func(t *testing.T) {
		repo := harness.NewRepo(t, app("from", files{settings: from("kind: Secret, name: keys, valuesKey: json, targetPath: a, literal: true")}))
		repo.Run(2, args("promote", cluster)...).Says("ConfigMap from/web", "data.values").Lacks("hunter2")
	})
}

func TestEachCopyOfABaseTakesValuesFromItsOwnObject(t *testing.T) {
	t.Parallel()
	contents := files{kustomization: "resources: [../../blue, ../../green]", "web/base/rendergate.yaml": from("kind: ConfigMap, name: tuning, hashed: true")}
	for _, color := range []string{"blue", "green"} {
		contents["web/"+color+"/release.yaml"] = helmRelease("shop", "{kind: ConfigMap, name: tuning, hashed: true}")
		contents["web/"+color+"/kustomization.yaml"] = strings.ReplaceAll(
			"resources: [../base, release.yaml]\nnamePrefix: COLOR-\nconfigMapGenerator: [{name: tuning, literals: ['values.yaml=size: COLOR']}]", "COLOR", color)
	}
	outcome := folder(t, app("shop", contents)).Run(0, args("render", "--offline")...)
	for _, color := range []string{"blue", "green"} {
		wantValues(t, outcome, color+"-web", `{"size":"`+color+`"}`)
		if listed := fmt.Sprint(object.List(find(t, outcome, "HelmRelease", color+"-flux"), "spec", "valuesFrom")); !strings.Contains(listed, color+"-tuning-") {
			t.Errorf("the %s HelmRelease takes values from %s", color, listed)
		}
	}
}

func helmRelease(namespace, references string) string {
	return fmt.Sprintf("apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: flux, namespace: %s}\nspec:\n  valuesFrom: [%s]\n", namespace, references)
}

func TestHashedValuesFollowTheNewestObject(t *testing.T) {
	t.Parallel()
	cluster := live(t, "hashed", holding("tuning-tttttttttt", "size: 2"))
	repo := harness.NewRepo(t, app("hashed", files{
		settings:                from("kind: ConfigMap, name: tuning, hashed: true"),
		kustomization:           "resources: [../../base, release.yaml]",
		stage + "/release.yaml": helmRelease("hashed", "{kind: ConfigMap, name: tuning, hashed: true}, {kind: Secret, name: plain, hashed: false}, {kind: Secret, name: none, hashed: true, optional: true}"),
	}))
	repo.Run(0, args("promote", cluster, "--layout", "single")...).Says("tuning-tttttttttt")
	lockHas(t, repo, "rendered", "tuning-tttttttttt")
	if text := repo.Read("rendered/manifests.yaml"); strings.Contains(text, "hashed:") || !strings.Contains(text, "name: tuning-tttttttttt\n") || !strings.Contains(text, "name: none\n") {
		t.Errorf("stock Flux would not take this:\n%s", text)
	}
	repo.Run(0, args("verify", cluster)...)

	time.Sleep(time.Second) // The server keeps creation times in whole seconds.
	live(t, "hashed", holding("tuning-2222222222", "size: 3"))
	result := repo.JSON(1, args("verify", cluster)...).Stages[0]
	if len(result.Differences) != 2 {
		t.Fatalf("wanted the ConfigMap and the HelmRelease to differ: %+v", result)
	}
	for _, change := range result.Differences {
		if causes := change.Causes; len(causes) == 0 || causes[0].Kind != "cluster" || !strings.Contains(causes[0].Message, "tuning-2222222222") {
			t.Errorf("%s has the causes %+v", change.Kind, causes)
		}
	}
	repo.Run(1, args("verify", cluster, "--if-changed")...)

	repo.Commit("Generate it", files{kustomization: "resources: [../../base, release.yaml]\nconfigMapGenerator: [{name: tuning, namespace: hashed, literals: ['values.yaml=size: 4']}]"})
	outcome := repo.Run(0, args("render", cluster)...).Lacks("tuning-2222222222")
	wantValues(t, outcome, "web", `{"size":4}`)
	repo.Run(0, args("promote", cluster)...)
	repo.Run(0, args("verify", cluster)...)
}

func TestATieForNewest(t *testing.T) {
	t.Parallel()
	saved := func(hash, text string) string {
		return strings.ReplaceAll(holding("tuning-"+hash, text), "NS", "shop, creationTimestamp: '2024-01-02T03:04:05Z'")
	}
	repo := folder(t, app("shop", files{
		settings: from("kind: ConfigMap, name: tuning, hashed: true, optional: true"), "saved/a.yaml": saved("2222222222", "size: 2"), "saved/b.yaml": saved("4444444444", "size: 2"),
	}))
	wantValues(t, repo.Run(0, args("render", "--snapshot", "saved")...), "web", `{"size":2}`)
	repo.Write(files{"saved/b.yaml": saved("4444444444", "size: 3")})
	repo.Run(2, args("render", "--snapshot", "saved")...).Says("tuning-2222222222 and tuning-4444444444")
}

func TestAnEncryptedOwnObjectIsReadFromTheCluster(t *testing.T) {
	t.Parallel()
	const plain = "apiVersion: v1\nkind: Secret\nmetadata: {name: keys, namespace: encrypted}\nstringData: {values.yaml: 'size: 2'}\n"
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		t.Fatal(err)
	}
	repo := folder(t, app("encrypted", files{
		settings: from("kind: Secret, name: keys"), kustomization: "resources: [../../base, keys.yaml]", stage + "/keys.yaml": plain, "saved/empty.yaml": "",
	}))
	encrypt := exec.Command(tool.Path(t, "sops"), "encrypt", "--in-place", "--age", identity.Recipient().String(), "--encrypted-regex", "^stringData$", stage+"/keys.yaml")
	encrypt.Dir, encrypt.Env = repo.Dir, []string{"HOME=" + t.TempDir()}
	if output, err := encrypt.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	t.Log(repo.Run(2, args("render", "--snapshot", "saved")...).Says("Secret encrypted/keys", "encrypted, and the cluster").Stderr)
	wantValues(t, repo.Run(0, args("render", live(t, "encrypted", plain))...).Says("ENC[AES256_GCM"), "web", `{"size":2}`)
}
