package output

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/tool"
)

// undecodable makes an object whose Fields would panic.
func undecodable(apiVersion, kind, namespace, name string) *object.Object {
	return object.FromYAML(object.NewID(apiVersion, kind, namespace, name), apiVersion, fmt.Appendf(nil, "{ %q", []string{apiVersion, kind, namespace, name}))
}

func mustLayOut(t *testing.T, layout string, objects ...*object.Object) (files []File, names []string) {
	t.Helper()
	files, err := Files(layout, objects)
	check.NoError(t, err)
	for _, f := range files {
		names = append(names, f.Name)
	}
	return files, names
}

func TestKargoNames(t *testing.T) {
	_, got := mustLayOut(t, "",
		undecodable("apps/v1", "Deployment", "shop", "web.v2"),
		undecodable("v1", "Namespace", "", "shop"),
		undecodable("rbac.authorization.k8s.io/v1", "ClusterRole", "stray", "Reader"),
		undecodable("rbac.authorization.k8s.io/v1", "ClusterRole", "", "system:metrics"),
		undecodable("a.example/v1", "Gateway", "", "edge"),
		undecodable("b.example/v1", "Gateway", "", "edge"),
	)
	// The digests are pinned: a change would rename files in users' repositories.
	want := "clusterrole-system_metrics.yaml gateway-edge-695562e0.yaml gateway-edge-fdaced86.yaml " +
		"namespace-shop.yaml shop-deployment-web.v2.yaml stray-clusterrole-reader.yaml"
	if strings.Join(got, " ") != want {
		t.Errorf("got %v", got)
	}
}

func TestKustomizeLayoutEqualsTheRealTool(t *testing.T) {
	manifest := func(apiVersion, kind, namespace, name string) string {
		if namespace != "" {
			name += ", namespace: " + namespace
		}
		return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s}}\n---\n", apiVersion, kind, name)
	}
	base := manifest("apps/v1", "Deployment", "shop", "web") + manifest("v1", "Namespace", "", "shop") +
		manifest("rbac.authorization.k8s.io/v1", "ClusterRole", "stray", "Reader")
	for name, manifests := range map[string]string{
		"one namespace":             base,
		"two namespaces":            base + manifest("v1", "ConfigMap", "other", "web"),
		"unset counts as default":   base + manifest("v1", "ConfigMap", "", "web"),
		"unknown kinds have one":    base + manifest("cert-manager.io/v1", "ClusterIssuer", "", "ca"),
		"unset and default are one": manifest("v1", "ConfigMap", "", "a") + manifest("v1", "ConfigMap", "default", "b"),
	} {
		t.Run(name, func(t *testing.T) {
			dir, out := t.TempDir(), t.TempDir()
			for file, text := range map[string]string{"kustomization.yaml": "resources: [all.yaml]", "all.yaml": manifests} {
				check.NoError(t, os.WriteFile(filepath.Join(dir, file), []byte(text), 0o600))
			}
			build := func(args ...string) []byte {
				printed, err := exec.Command(tool.Path(t, "kustomize"), append([]string{"build", dir}, args...)...).Output()
				check.NoError(t, err)
				return printed
			}
			stream := build()
			objects, err := object.Parse("build", stream)
			check.NoError(t, err)
			build("-o", out)
			files, names := mustLayOut(t, Kustomize, objects...)
			if entries, _ := os.ReadDir(out); len(entries) != len(files) {
				t.Fatalf("kustomize wrote %v, we %v", entries, names)
			}
			for _, f := range files {
				if want, err := os.ReadFile(filepath.Join(out, f.Name)); err != nil || string(want) != string(f.Data) {
					t.Errorf("%s differs: %v", f.Name, err)
				}
			}
			if single, _ := mustLayOut(t, Single, objects...); len(single) != 1 || single[0].Name != "manifests.yaml" || string(single[0].Data) != string(stream) {
				t.Errorf("the single layout is not what kustomize prints: %v", single)
			}
		})
	}
}

func TestScopesAreKustomizes(t *testing.T) {
	for group, kinds := range map[string]string{
		"":                             "Namespace Node NodeProxyOptions PersistentVolume ComponentStatus Pod Secret",
		"rbac.authorization.k8s.io":    "ClusterRole ClusterRoleBinding Role",
		"apiextensions.k8s.io":         "CustomResourceDefinition",
		"admissionregistration.k8s.io": "MutatingWebhookConfiguration ValidatingWebhookConfiguration ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding MutatingAdmissionPolicy",
		"apiregistration.k8s.io":       "APIService",
		"certificates.k8s.io":          "CertificateSigningRequest ClusterTrustBundle",
		"flowcontrol.apiserver.k8s.io": "FlowSchema PriorityLevelConfiguration",
		"networking.k8s.io":            "IngressClass Ingress ServiceCIDR IPAddress",
		"node.k8s.io":                  "RuntimeClass",
		"policy":                       "PodSecurityPolicy",
		"resource.k8s.io":              "DeviceClass ResourceSlice",
		"scheduling.k8s.io":            "PriorityClass",
		"storage.k8s.io":               "CSIDriver CSINode StorageClass VolumeAttachment CSIStorageCapacity VolumeAttributesClass",
		"example.com":                  "Namespace ClusterRole",
	} {
		for kind := range strings.FieldsSeq(kinds) {
			for _, version := range []string{"v1", "v1beta1", "v1alpha1"} {
				if gvk := resid.NewGvk(group, version, kind); isClusterScoped(gvk.ApiVersion(), kind) != gvk.IsClusterScoped() {
					t.Errorf("%s: Kustomize says cluster-scoped is %v", gvk, gvk.IsClusterScoped())
				}
			}
		}
	}
}

func TestEveryObjectGetsItsOwnPortableFileInAnyOrder(t *testing.T) {
	words := []string{"", "a", "A", "a-a", "a:a", "a_a", "a/a", `..\a`, "../a", ".argocd-source", "con.", "aux.example", "kustomization",
		"é", "e\u0301", "a\n", "a.", "\xff", strings.Repeat("x", 253), strings.Repeat("x", 252) + "y"}
	portableName := regexp.MustCompile(`^[a-z0-9_-][a-z0-9_.-]{0,154}\.yaml$`)
	reserved := regexp.MustCompile(`^(con|aux|kustomization)\.`)
	r := rand.New(rand.NewPCG(5, 6))
	word := func() string { return words[r.IntN(1+r.IntN(len(words)))] }
	for round := range 400 {
		layout := []string{Kargo, Kustomize}[round%2]
		var objects []*object.Object
		for range 40 {
			o := undecodable(word()+"/v1", word(), word(), word())
			if !slices.ContainsFunc(objects, func(other *object.Object) bool { return other.ID == o.ID }) {
				objects = append(objects, o)
			}
		}
		files, names := mustLayOut(t, layout, objects...)
		if !slices.IsSorted(names) || len(slices.Compact(slices.Clone(names))) != len(objects) {
			t.Fatalf("%d objects got the names %q", len(objects), names)
		}
		for _, f := range files {
			if !portableName.MatchString(f.Name) || reserved.MatchString(f.Name) || &f.Data[0] != &f.Objects[0].YAML[0] {
				t.Fatalf("%q is not portable, or its data was copied", f.Name)
			}
		}
		r.Shuffle(len(objects), reflect.Swapper(objects))
		if again, _ := mustLayOut(t, layout, objects...); !reflect.DeepEqual(again, files) {
			t.Fatal("the order of objects changed the files")
		}
	}
}

func TestAnObjectCannotTakeTheNameThatAClashGave(t *testing.T) {
	objects := []*object.Object{undecodable("v1", "K", "", "a"), undecodable("v1", "K", "", "A")}
	_, names := mustLayOut(t, Kargo, objects...)
	squatter := undecodable("v1", "K", "", strings.TrimSuffix(strings.TrimPrefix(names[0], "k-"), ".yaml"))
	if _, names = mustLayOut(t, Kargo, append(objects, squatter)...); len(slices.Compact(names)) != 3 {
		t.Errorf("got %v", names)
	}
}

func TestObjectsWithOneIDShareAFile(t *testing.T) {
	objects, err := object.Parse("hooks", []byte("{kind: Job, metadata: {generateName: b-}}\n---\n{kind: Job, metadata: {generateName: a-}}"))
	check.NoError(t, err)
	files, _ := mustLayOut(t, Kargo, objects...)
	if back, err := object.Parse("file", files[0].Data); len(files) != 1 || len(back) != 2 {
		t.Errorf("got %q: %v", files[0].Data, err)
	}
}

func TestUnknownLayoutAndNoObjects(t *testing.T) {
	if _, err := Files("flat", nil); err == nil || !strings.Contains(err.Error(), "kargo, kustomize or single") {
		t.Errorf("got %v", err)
	}
	if files, _ := mustLayOut(t, Single); len(files) != 0 {
		t.Errorf("got %v", files)
	}
}

func TestAFilesNameStartsWithItsPrefix(t *testing.T) {
	o := object.FromYAML(object.ID{Kind: "ConfigMap", Namespace: "shop", Name: "web"}, "v1", nil)
	for _, layout := range []string{Kargo, Kustomize} {
		name := check.Value(Files(layout, []*object.Object{o}))(t)[0].Name
		check.Equal(t, layout, NamePrefix(layout, "v1", "ConfigMap", "shop")+"web.yaml", name)
	}
}
