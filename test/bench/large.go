package main

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const objectsPerService = 5

// largeService has objectsPerService objects, which refer to each other and to the stage's generators.
const largeService = `---
apiVersion: v1
kind: ServiceAccount
metadata: {name: NAME, namespace: large}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: NAME, namespace: large}
data:
  url: https://NAME.example.com
---
apiVersion: v1
kind: Service
metadata: {name: NAME, namespace: large}
spec:
  selector: {app: NAME}
  ports: [{name: http, port: 80}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: NAME, namespace: large}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects: [{kind: ServiceAccount, name: NAME, namespace: large}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: NAME, namespace: large}
spec:
  selector: {matchLabels: {app: NAME}}
  template:
    metadata:
      labels: {app: NAME}
    spec:
      serviceAccountName: NAME
      containers:
      - name: main
        image: registry.example.com/app:1.0.0
        envFrom: [{configMapRef: {name: NAME}}, {configMapRef: {name: settings}}, {secretRef: {name: token}}]
`

const largeStage = `resources: [../base]
namespace: large
namePrefix: prod-
labels: [{pairs: {stage: prod}, includeSelectors: true}]
images: [{name: registry.example.com/app, newTag: 2.0.0}]
configMapGenerator: [{name: settings, literals: [tier=gold]}]
secretGenerator: [{name: token, literals: [token=not-a-real-one]}]
patches:
- patch: '{apiVersion: apps/v1, kind: Deployment, metadata: {name: web-7, namespace: large}, spec: {replicas: 5}}'
- patch: '{kind: Deployment, metadata: {name: any}, spec: {revisionHistoryLimit: 3}}'
  target: {kind: Deployment}
- patch: '[{"op": "add", "path": "/spec/type", "value": "NodePort"}]'
  target: {kind: Service, name: web-.*0}
`

func largeChart(services int) map[string]string {
	template := fmt.Sprintf("{{- range $i := until %d }}\n%s{{- end }}\n", services, strings.ReplaceAll(largeService, "NAME", "web-{{ $i }}"))
	return map[string]string{
		"base/kustomization.yaml":              "helmCharts: [{name: large, releaseName: large, namespace: large}]\n",
		"base/charts/large/Chart.yaml":         "apiVersion: v2\nname: large\nversion: 1.0.0\n",
		"base/charts/large/values.yaml":        "{}\n",
		"base/charts/large/templates/all.yaml": template,
	}
}

func largeFile(services int) map[string]string {
	var text strings.Builder
	for i := range services {
		text.WriteString(strings.ReplaceAll(largeService, "NAME", fmt.Sprint("web-", i)))
	}
	return map[string]string{"base/kustomization.yaml": "resources: [all.yaml]\n", "base/all.yaml": text.String()}
}

// largeCosts has one stage's figures.
type largeCosts struct{ kustomize, promote, verify cost }

// manyObjects shows how the cost of a stage grows with its objects.
func (b *bench) manyObjects() error {
	const few, many, mostRatio = 200, 2000, 12
	fmt.Printf("\n| One large stage, CPU (%d runs of verify) | kustomize | First promote | verify | Target |\n", b.runs)
	fmt.Println("| --- | --- | --- | --- | --- |")
	for _, base := range []struct {
		name  string
		files func(services int) map[string]string
	}{{"chart", largeChart}, {"file", largeFile}} {
		costs := map[int]largeCosts{}
		for _, objects := range []int{few, many} {
			c, err := b.largeStage(fmt.Sprintf("large-%s-%d", base.name, objects), base.files(objects/objectsPerService))
			if err != nil {
				return fmt.Errorf("%d objects from a %s: %w", objects, base.name, err)
			}
			costs[objects] = c
			fmt.Printf("| %d objects from a %s | %s | %s | %s | |\n", objects, base.name, c.kustomize.cpuSeconds(), c.promote.cpuSeconds(), c.verify.cpuSeconds())
		}
		small, large := costs[few], costs[many]
		ratio := large.verify.cpuOver(small.verify)
		fmt.Printf("| Ratio | %.1fx | %.1fx | %.1fx | at most %dx: %s |\n", large.kustomize.cpuOver(small.kustomize),
			large.promote.cpuOver(small.promote), ratio, mostRatio, map[bool]string{true: "met", false: "missed"}[ratio <= mostRatio])
	}
	return nil
}

// largeStage fails unless the output is that of the real kustomize, which it runs only once.
func (b *bench) largeStage(folder string, files map[string]string) (costs largeCosts, err error) {
	files["stage/kustomization.yaml"] = largeStage
	fresh, err := b.inNewRepository(folder, files)
	if err != nil {
		return costs, err
	}
	var wanted bytes.Buffer
	built, err := fresh.execute(command{installed("kustomize"), "build", "--enable-helm", "stage"}, &wanted)
	if err != nil {
		return costs, err
	}
	costs.kustomize.cpu = built.UserTime() + built.SystemTime()
	got, err := fresh.output(command{b.program, "render", "stage", "--timeout", "30m"})
	if err != nil {
		return costs, err
	}
	if !bytes.Equal(got, wanted.Bytes()) {
		return costs, errors.New("the output is not Kustomize's")
	}
	where := []string{"stage", "--out", "out", "--timeout", "30m"}
	if costs.promote, err = fresh.time(slices.Concat(command{b.program, "promote"}, where, b.underSops())); err != nil {
		return costs, err
	}
	verifications := make([]cost, b.runs)
	for run := range verifications {
		if verifications[run], err = fresh.time(slices.Concat(command{b.program, "verify"}, where)); err != nil {
			return costs, err
		}
	}
	costs.verify = median(verifications)
	return costs, nil
}
