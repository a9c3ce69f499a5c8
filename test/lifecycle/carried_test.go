package lifecycle_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/step"
	"github.com/rendergate/rendergate/test/check"
)

func TestAnImageUnderTheWrongNameStopsThePromotion(t *testing.T) {
	s := newShop(t, files{stage("dev") + "/kustomization.yaml": "resources: [../../base]\nimages: [{name: shop/web, newName: mirror.test/web}]\n"})
	s.refuses("promote", "prod", "--image", "web=shop/web:9").Says("would keep its old shop/web", "--image shop/web=shop/web:9")
	s.refuses("promote", "dev", "--image", "mirror.test/web:9").Says("--image shop/web=mirror.test/web:9")
	s.refuses("promote", "prod", "--image", "other=2", "--strict").Says("under --strict", "--image other matches no image")

	// From a lock it only warns.
	s.promote("prod", "--image", "shop/web=shop/api:9")
	s.Commit("Rename", files{base: s.Read(base) + "images: [{name: shop/web, newName: shop/api}]\n"})
	check.Contains(t, warnings(s.promote("prod", "--carried", "keep")), "the carried --image shop/web=shop/api:9 matches no image")
	s.run(2, "verify", "prod", "--strict", "--if-changed")
}

func TestAFlagIsCarriedOnlyWhereItMatches(t *testing.T) {
	s := newShop(t, files{
		"jobs/stages/prod/kustomization.yaml": "resources: [pod.yaml]\n",
		"jobs/stages/prod/pod.yaml":           "apiVersion: v1\nkind: Pod\nmetadata: {name: job}\nspec: {containers: [{name: job, image: 'shop/job:1'}]}\n",
	})
	all := func(command string, flags ...string) []string {
		return slices.Concat([]string{command, "*/stages/prod", "--offline", "--plain-http"}, s.where, flags)
	}
	before := s.state()
	for _, command := range []string{"promote", "render"} {
		s.Run(2, all(command, "--chart-version", "wbe:1.1.0")...).Says("matches no release in any of the 2 stages", "web")
		s.Run(2, all(command, "--image", "shop/wbe=2", "--strict")...).Says("matches no image in any of the stages")
	}
	check.Equal(t, "the repository", s.state(), before)

	flags := []string{"--chart-version", "web:1.1.0", "--image", "shop/job=2", "--set", "web:replicas=2", "--strict"}
	stages := s.JSON(0, all("promote", flags...)...).Stages
	check.Equal(t, "what jobs carries", s.lock(stages[0]).CarriedNames(), []string{"--image shop/job=2"})
	check.Equal(t, "what web carries", s.lock(stages[1]).CarriedNames(), []string{"--chart-version web:1.1.0", "--set web:replicas"})
	check.Equal(t, "the warnings", warnings(stages[0])+warnings(stages[1]), "")
	check.Equal(t, "a second run", s.JSON(0, all("promote", flags...)...).Verdict, step.Unchanged)
	s.Run(0, all("verify", flags...)...)
}

func TestACarriedInputThatHidesAnEditIsToldOf(t *testing.T) {
	for name, c := range map[string]struct {
		flag, value string
		edit        func(s *shop, to string) files
		hidden      string
	}{
		"a chart version": {"--chart-version", "1.1.0", func(s *shop, to string) files {
			return files{base: strings.Replace(sources(s.charts)[base], "1.0.0", "1."+to+".0", 1)}
		}, "the source now has 1.2.0"},
		"an image": {"--image", "shop/web=1", func(s *shop, to string) files {
			return files{base: sources(s.charts)[base] + "images: [{name: shop/web, newTag: '" + to + "'}]\n"}
		}, "the source now has shop/web:2"},
		"a value": {"--set", "replicas=1", func(_ *shop, to string) files { return files{values("prod"): "replicas: " + to + "\n"} }, "--set replicas hides an edit"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t)
			s.Commit("Start", c.edit(s, "0"))
			s.promote("prod", c.flag, c.value)
			s.Commit("Unrelated", files{values("staging"): "{}\n", stage("prod") + "/rendergate.yaml": "charts: [{values: {greeting: hi}}]\n"})
			s.promote("prod", "--carried", "keep", "--strict")

			s.Commit("Edit", c.edit(s, "2"))
			s.refuses("promote", "prod", "--carried", "keep", "--strict").Says(c.hidden)
			check.Contains(t, warnings(s.promote("prod", "--carried", "keep")), c.hidden, "--carried drop")
			s.run(2, "verify", "prod", "--strict").Says(c.hidden)

			s.Commit("Catch up", c.edit(s, "1"))
			check.Equal(t, "the warnings once the source agrees", warnings(s.promote("prod", "--carried", "keep", "--strict")), "")

			// Passing the flag again says that it is meant.
			s.Commit("Edit again", c.edit(s, "2"))
			s.promote("prod", "--carried", "keep")
			check.Contains(t, warnings(s.promote("prod", c.flag, c.value, "--strict")), c.hidden)
			s.run(0, "verify", "prod", "--strict")
		})
	}
}

func TestAnEditThatAPatchOverridesIsToldOf(t *testing.T) {
	s := newShop(t, files{
		stage("prod") + "/kustomization.yaml": "resources: [../../base]\nnamePrefix: a-\npatches:\n- path: scale.yaml\n- {target: {kind: Secret}, patch: '- {op: add, path: /type, value: Opaque}'}\n",
		stage("prod") + "/scale.yaml":         "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec: {replicas: 9}\n",
		values("prod"):                        "replicas: 2\n",
	})
	s.promote("prod")
	s.Commit("Greet", files{values("prod"): "replicas: 2\ngreeting: hi\n"})
	check.Equal(t, "the warnings of an edit that arrives", warnings(s.promote("prod")), "")
	s.Commit("Scale", files{values("prod"): "replicas: 3\ngreeting: hey\n"})
	check.Equal(t, "the warnings", warnings(s.promote("prod")),
		"the edit to web/stages/prod/values.yaml changes nothing in Deployment a-web spec.replicas, because the patch web/stages/prod/scale.yaml overrides it")
	check.Contains(t, warnings(s.promote("prod", "--set", "replicas=4")), "the edit to --set replicas changes nothing in Deployment a-web spec.replicas")
}

// withRules has a chart whose bulk goes around Kustomize.
func withRules(more string) files {
	return files{
		stage("prod") + "/kustomization.yaml":      "helmCharts: [{name: rules, valuesFile: own.yaml}]\nimages: [{name: other, newTag: '2'}]\n" + more,
		stage("prod") + "/own.yaml":                "level: low\n",
		stage("prod") + "/charts/rules/Chart.yaml": "apiVersion: v2\nname: rules\nversion: 1.0.0\n",
		stage("prod") + "/charts/rules/templates/all.yaml": `apiVersion: example.com/v1
kind: Rule
metadata: {name: rule, namespace: shop}
"spec": {level: {{ .Values.level }}, image: "shop/web:1"}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: rule, namespace: shop}, data: {level: {{ .Values.level }} }}
---
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop}
spec: {containers: [{name: web, image: "shop/web:2"}]}
`,
	}
}

func TestAnEditThatArrivesInHeldBulkIsNotCalledOverridden(t *testing.T) {
	s := newShop(t, withRules(""))
	s.promote("prod")
	s.Commit("Raise", files{stage("prod") + "/own.yaml": "level: high\n"})
	check.Equal(t, "the warnings", warnings(s.promote("prod")), "")
}

func TestAPatchThatReachesHeldBulkIsNoEditBeneathAnImage(t *testing.T) {
	s := newShop(t, withRules(""))
	s.promote("prod", "--image", "shop/web=3")
	s.Commit("Patch", withRules("patches: [{target: {kind: Rule}, patch: '- {op: add, path: /spec/more, value: text}'}]\n"))
	check.Equal(t, "the warnings", warnings(s.promote("prod", "--carried", "keep")), "")
}

func TestStrictRefusesAnUnknownKeyAndAHookWithNoAppliedBy(t *testing.T) {
	s := newShop(t, files{
		values("dev"):                         "replicsa: 2\n",
		stage("prod") + "/kustomization.yaml": "resources: [../../base, hook.yaml]\n",
		stage("prod") + "/hook.yaml":          "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: bye, annotations: {helm.sh/hook: pre-delete}}\n",
	})
	for name, doubt := range map[string]string{"dev": `sets "replicsa"`, "prod": "set appliedBy"} {
		s.refuses("promote", name, "--strict").Says("under --strict", doubt)
		s.refuses("render", name, "--strict").Says(doubt)
		s.Run(2, "render", stage(name), "--offline", "--plain-http", "--strict").Says(doubt).Lacks("kind: Deployment")
		check.Contains(t, warnings(s.promote(name)), doubt)
		s.refuses("promote", name, "--strict").Says(doubt)
		s.run(2, "verify", name, "--strict").Says(doubt)
	}
	s.promote("staging", "--strict")
}
