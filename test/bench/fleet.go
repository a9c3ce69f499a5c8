package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
)

// generatedFleet has apps from small to large, with and without CRDs.
func generatedFleet() map[string]string {
	stages := []string{"prod"}
	for n := 2; n <= 12; n++ {
		stages = append(stages, fmt.Sprintf("s%d", n))
	}
	files := appFiles("small", 1, 0, stages)
	maps.Copy(files, appFiles("medium", 6, 0, stages))
	maps.Copy(files, appFiles("operator", 3, 6, stages))
	return files
}

const serviceTemplate = `{{- range $i := until (int .Values.services) }}
{{- $name := printf "%s-%d" $.Release.Name $i }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "metadata" (list $ $name) | nindent 2 }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "metadata" (list $ $name) | nindent 2 }}
data:
  url: {{ tpl $.Values.url $ | quote }}
---
apiVersion: v1
kind: Service
metadata: {{- include "metadata" (list $ $name) | nindent 2 }}
spec:
  selector: {app: {{ $name }}}
  ports: [{name: http, port: 80}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "metadata" (list $ $name) | nindent 2 }}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: {{ $name }}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "metadata" (list $ $name) | nindent 2 }}
spec:
  replicas: {{ $.Values.replicas }}
  selector: {matchLabels: {app: {{ $name }}}}
  template:
    metadata:
      labels: {app: {{ $name }}}
    spec:
      serviceAccountName: {{ $name }}
      containers:
      - name: main
        image: registry.example.com/app:1.0.0
        envFrom: [{configMapRef: {name: {{ $name }}}}]
{{- end }}
`

const helpers = `{{- define "metadata" -}}
name: {{ index . 1 }}
namespace: {{ (first .).Release.Namespace }}
labels:
  app.kubernetes.io/instance: {{ (first .).Release.Name }}
{{- end }}
`

const secretTemplate = `{{- $live := lookup "v1" "Secret" .Release.Namespace .Release.Name }}
apiVersion: v1
kind: Secret
metadata: {{- include "metadata" (list . .Release.Name) | nindent 2 }}
data:
  password: {{ dig "data" "password" (randAlphaNum 24 | b64enc) $live }}
`

func appFiles(app string, services, crds int, stages []string) map[string]string {
	chart := app + "/base/charts/" + app + "/"
	entry := fmt.Sprintf("helmCharts:\n- name: %s\n  releaseName: %[1]s\n  namespace: %[1]s\n  includeCRDs: true\n", app)
	files := map[string]string{
		app + "/base/kustomization.yaml":  entry,
		chart + "Chart.yaml":              "apiVersion: v2\nname: " + app + "\nversion: 1.0.0\n",
		chart + "values.yaml":             fmt.Sprintf("services: %d\nreplicas: 1\nurl: 'https://{{ .Release.Name }}.example.com'\n", services),
		chart + "templates/_helpers.tpl":  helpers,
		chart + "templates/services.yaml": serviceTemplate,
		chart + "templates/secret.yaml":   secretTemplate,
	}
	for n := range crds {
		files[fmt.Sprintf("%scrds/kind%d.yaml", chart, n)] = crd(n)
	}
	for i, stage := range stages {
		labels := "labels:\n- pairs: {stage: " + stage + "}\n"
		reference, source := ".reference/"+app+"/"+stage, "../../../../"+app
		files[stagePath(app, stage)+"/kustomization.yaml"] = "resources:\n- ../../base\n" + labels
		files[stagePath(app, stage)+"/values.yaml"] = fmt.Sprintf("replicas: %d\n", i+2)
		files[reference+"/kustomization.yaml"] = "resources:\n- base\n" + labels
		files[reference+"/base/kustomization.yaml"] = "helmGlobals: {chartHome: " + source + "/base/charts}\n" + entry +
			"  additionalValuesFiles: [" + source + "/stages/" + stage + "/values.yaml]\n"
	}
	return files
}

func crd(n int) string {
	var text strings.Builder
	fmt.Fprintf(&text, `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: kind%ds.bench.example.com
spec:
  group: bench.example.com
  names: {kind: Kind%[1]d, plural: kind%[1]ds}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
`, n)
	for field := range 1500 {
		fmt.Fprintf(&text, "          field%d:\n            type: string\n            description: Setting %[1]d of kind %d, described at the length that real operators use.\n", field, n)
	}
	return text.String()
}

func writeFiles(dir string, files map[string]string) error {
	for name, text := range files {
		path := filepath.Join(dir, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			return err
		}
	}
	return nil
}

func copySources(from, to string) error {
	items, err := os.ReadDir(from)
	for _, item := range items {
		if err == nil && item.IsDir() && item.Name() != ".git" {
			err = os.CopyFS(filepath.Join(to, item.Name()), os.DirFS(filepath.Join(from, item.Name())))
		}
	}
	return err
}
