package kustomize

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// randomStage writes a stage over a chart, plain bases and a component. An ordinary one has the features
// that must take the fast way, and builds. An odd one has few names, so that they meet, and may be wrong.
type randomStage struct {
	*rand.Rand
	isOdd bool
	files map[string]string
	// taken keeps most objects from being plain repeats.
	taken map[made]bool
}

// made is an object as its source has it.
type made struct{ apiVersion, kind, name, namespace string }

func (m made) head() string {
	namespace := ""
	if m.namespace != "" {
		namespace = ", namespace: " + m.namespace
	}
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s%s}\n", m.apiVersion, m.kind, m.name, namespace)
}

const rbac = "rbac.authorization.k8s.io"

// randomKinds have NAME and SPACE where they refer to other objects.
var randomKinds = []struct{ apiVersion, kind, body string }{
	{"v1", "ConfigMap", "data:\n  note: >\n    folded\n     text\n  on: '010'\n"},
	{"v1", "Secret", "stringData: {a: b}\n"},
	{"v1", "ServiceAccount", "imagePullSecrets: [{name: NAME}]\n"},
	{"v1", "ServiceAccount", ""},
	{"v1", "Service", "spec: {selector: {app: NAME}}\n"},
	{"apps/v1", "Deployment", "spec:\n  template:\n    spec:\n      serviceAccountName: NAME\n      containers:\n" +
		"      - {name: main, image: 'app:1', envFrom: [{configMapRef: {name: NAME}}, {secretRef: {name: NAME}}]}\n"},
	{"apps/v1", "StatefulSet", "spec: {serviceName: NAME, template: {spec: {volumes: [{name: a, configMap: {name: NAME}}]}}}\n"},
	{"autoscaling/v2", "HorizontalPodAutoscaler", "spec: {scaleTargetRef: {name: NAME}}\n"},
	{"networking.k8s.io/v1", "Ingress", "spec: {tls: [{secretName: NAME}], defaultBackend: {service: {name: NAME}}}\n"},
	{rbac + "/v1", "Role", "rules: [{resourceNames: [NAME, NAME]}]\n"},
	{rbac + "/v1", "RoleBinding", "roleRef: {apiGroup: " + rbac + ", kind: Role, name: NAME}\nsubjects: [{kind: ServiceAccount, name: NAME, namespace: SPACE}]\n"},
	{rbac + "/v1", "ClusterRoleBinding", "subjects: [{kind: ServiceAccount, name: NAME, namespace: SPACE}, {kind: ServiceAccount, name: default}]\n"},
	{"admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "webhooks: [{clientConfig: {service: {name: NAME, namespace: SPACE}}}]\n"},
	{"apiextensions.k8s.io/v1", "CustomResourceDefinition", "spec: {group: example.com, names: {kind: Widget}, versions: [{name: v1}]}\n"},
	{"example.com/v1", "Widget", "spec: {size: 1.50}\n"},
	{"example.com/v1", "Gadget", "spec: {pods: [{containers: [{image: 'app:1'}]}]}\n"},
}

func newRandomStage(seed uint64, isOdd bool) map[string]string {
	g := &randomStage{Rand: rand.New(rand.NewPCG(seed, 5)), isOdd: isOdd, files: map[string]string{}, taken: map[made]bool{}}
	fromChart := g.objects("chart/charts/app/templates/all.yaml", "chart")
	g.files["chart/charts/app/Chart.yaml"], g.files["chart/charts/app/values.yaml"] = "apiVersion: v2\nname: app\nversion: 1.0.0\n", "{}\n"
	fromChart = g.folder("chart", "helmCharts: [{name: app, releaseName: shop}]\n", fromChart)
	plain := g.folder("plain", "resources: [all.yaml]\n", g.objects("plain/all.yaml", "plain"))
	bases, all := "../chart, ../plain", slices.Concat(fromChart, plain)
	if g.oneIn(3) {
		bases, all = "../chart", fromChart
		for i := range 2 + g.IntN(3) {
			apart := pickOne(g.Rand, "namePrefix: t%d-\n", "nameSuffix: -t%d\n", "namePrefix: t%[1]d-\nnamespace: t%[1]d\n")
			g.files[fmt.Sprintf("t%d/kustomization.yaml", i)] = "resources: [../plain]\n" + fmt.Sprintf(apart, i)
			bases += fmt.Sprint(", ../t", i)
		}
	}
	top := "resources: [" + bases + "]\n"
	if g.oneIn(3) {
		all = g.folder("extra", "kind: Component\nresources: [all.yaml]\n", append(all, g.objects("extra/all.yaml", "extra")...))
		top += "components: [../extra]\n"
	}
	g.folder("stage", top+pickOne(g.Rand, "", "", "sortOptions: {order: fifo}\n",
		"sortOptions: {order: legacy, legacySortOptions: {orderFirst: [Service, Widget], orderLast: [ConfigMap]}}\n"), all)
	return g.files
}

func (g *randomStage) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g *randomStage) space() string { return pickOne(g.Rand, "default", "one", "two") }

// name gives one of a folder's own. Ordinary folders do not share names.
func (g *randomStage) name(dir string) string {
	if g.isOdd {
		return pickOne(g.Rand, "a", "b", "c", "d", "e", "p-a", "p-b", "default")
	}
	return fmt.Sprint(dir, "-n", g.IntN(5))
}

// reference may also name what a generator makes, here or further out.
func (g *randomStage) reference(dir string) string {
	if !g.isOdd && g.oneIn(3) {
		return pickOne(g.Rand, dir, "stage") + "-generated"
	}
	return g.name(dir)
}

func (g *randomStage) objects(file, dir string) []made {
	var all []made
	var documents []string
	for range 4 + g.IntN(8) {
		kind := pickOne(g.Rand, randomKinds...)
		o := made{apiVersion: kind.apiVersion, kind: kind.kind, name: g.name(dir)}
		if o.kind == crdKind && dir == "plain" {
			continue // It takes no prefix, so a base that is included twice cannot have one.
		}
		if g.taken[o] && !(g.isOdd && g.oneIn(3)) {
			continue
		}
		if g.taken[o] = true; g.oneIn(2) {
			o.namespace = g.space()
		}
		body := strings.ReplaceAll(kind.body, "SPACE", g.space())
		for strings.Contains(body, "NAME") {
			body = strings.Replace(body, "NAME", g.reference(dir), 1)
		}
		all, documents = append(all, o), append(documents, o.head()+body)
	}
	if g.isOdd && g.oneIn(8) {
		documents = append(documents, pickOne(g.Rand,
			"apiVersion: v1\nkind: Namespace\nmetadata: {name: "+dir+"}\n",
			"kind: List\nitems: [{apiVersion: v1, kind: Secret, metadata: {name: c, namespace: "+dir+"}}]\n",
			"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c, namespace: "+dir+", annotations: {config.kubernetes.io/local-config: 'true'}}\n"))
	}
	g.files[file] = strings.Join(documents, pickOne(g.Rand, "---\n", "--- # next\n", "---\n# none\n---\n"))
	return all
}

// folder writes a kustomization over some objects, and gives those that are left.
func (g *randomStage) folder(dir, text string, objects []made) []made {
	for _, line := range []string{
		"namespace: " + g.space(), "namePrefix: p-", "nameSuffix: -s", "commonLabels: {" + dir + ": a}",
		"labels: [{pairs: {tier: b}, includeTemplates: true}]", "images: [{name: other, tagSuffix: -a}, {name: app, newName: other}, {name: other, newTag: " + dir + "}]",
		"commonAnnotations: {nginx.ingress.kubernetes.io/auth-secret: " + g.reference(dir) + "}",
	} {
		if g.oneIn(3) {
			text += line + "\n"
		}
	}
	text += g.generators(dir, objects)
	var patches []string
	for i := range g.IntN(4) {
		at := g.IntN(len(objects))
		if target := objects[at]; g.oneIn(5) && len(objects) > 1 {
			patches = append(patches, fmt.Sprintf("{patch: %q}", target.head()+"$patch: delete\n"))
			objects = append(objects[:at:at], objects[at+1:]...)
		} else {
			patches = append(patches, g.patch(dir, fmt.Sprint("patch", i, ".yaml"), target, pickOne(g.Rand, objects...)))
		}
	}
	text += "patches: [" + strings.Join(patches, ", ") + "]\n"
	if target := pickOne(g.Rand, objects...); target.kind == "Deployment" || g.isOdd && g.oneIn(20) {
		text += "replicas: [{name: " + target.name + ", count: 3}]\n"
	}
	if g.isOdd && g.oneIn(3) {
		target := pickOne(g.Rand, objects...)
		text += pickOne(g.Rand,
			fmt.Sprintf("patchesStrategicMerge: [%q]\n", target.head()+"old: style\n"),
			fmt.Sprintf("patchesJson6902: [{target: {name: %s}, patch: %q}]\n", target.name, g.oddOperation(dir)))
	}
	g.files[dir+"/kustomization.yaml"] = text
	return objects
}

func (g *randomStage) generators(dir string, objects []made) string {
	var text string
	for _, generator := range [][2]string{{"configMapGenerator", configMapKind}, {"secretGenerator", "Secret"}} {
		name := dir + "-generated"
		if g.isOdd && g.oneIn(4) {
			name = g.name(dir)
		}
		items := fmt.Sprintf("{name: %s, namespace: %q, literals: [from=%s]}", name, pickOne(g.Rand, "", "", g.space()), dir)
		if target := pickOne(g.Rand, objects...); target.kind == generator[1] {
			items += fmt.Sprintf(", {name: %s, namespace: %q, behavior: %s, literals: [more=1]}", target.name, target.namespace, pickOne(g.Rand, "merge", "replace"))
		}
		if g.oneIn(2) {
			text += generator[0] + ": [" + items + "]\n"
		}
	}
	return text
}

func (g *randomStage) patch(dir, file string, target, other made) string {
	selector := pickOne(g.Rand, "kind: "+target.kind, "name: "+target.name, "name: '.*[1a]'", "labelSelector: tier=b", "namespace: one", "name: none")
	secret := "imagePullSecrets: [{name: " + g.reference(dir) + "}]"
	switch choice := g.IntN(6); {
	case choice == 0:
		return fmt.Sprintf("{patch: %q}", target.head()+secret+"\n")
	case choice == 1:
		g.files[dir+"/"+file] = target.head() + secret + "\n---\n" + other.head() + "patched: true\n"
		return "{path: " + file + "}"
	case choice == 2:
		return fmt.Sprintf("{target: {%s}, patch: %q}", selector, "kind: Any\nmetadata: {name: any, annotations: {a: b}}\n"+secret)
	case choice == 3 || !g.isOdd:
		return fmt.Sprintf("{target: {%s}, patch: %q}", selector, "- {op: add, path: /imagePullSecrets, value: [{name: "+g.reference(dir)+"}]}")
	case choice == 4:
		return fmt.Sprintf("{target: {kind: %s, name: %s}, patch: %q}", target.kind, target.name, g.oddOperation(dir))
	default:
		return fmt.Sprintf("{target: {kind: %s}, options: {allowNameChange: %t}, patch: %q}", target.kind, g.oneIn(2),
			"kind: Any\nmetadata: {name: "+g.name(dir)+pickOne(g.Rand, "}", "}", "}", "}\n$patch: delete", "}\n$patch: delete", ", annotations: null}"))
	}
}

func (g *randomStage) oddOperation(dir string) string {
	rename, move := "- {op: replace, path: /metadata/name, value: "+g.name(dir)+"}", "- {op: add, path: /metadata/namespace, value: "+g.space()+"}"
	return pickOne(g.Rand, rename, rename, move, move, "- {op: add, path: /metadata/annotations, value: {a: b}}",
		"- {op: add, path: /metadata/annotations/a, value: b}",
		pickOne(g.Rand, "- {op: replace, path: /kind, value: Secret}", "- {op: copy, from: /metadata/name, path: /copied}"))
}
