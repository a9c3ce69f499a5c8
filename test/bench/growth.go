package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// workload is a chart that makes or reads many secrets.
type workload struct {
	name     string
	template string
	// saved is how many Secrets a snapshot holds. With none, the API server is the cluster.
	saved int
	// The targets for a first promotion, where they are not zero.
	mostRatio     float64
	mostMegabytes int64
}

func workloads() []workload {
	const whole, cut = "randAlphaNum 24", "randAlphaNum 24 | trunc 12"
	const copied = `(lookup "v1" "Secret" "vault" (printf "saved-%d" $i)).data.password | b64dec`
	return []workload{
		{name: "10 Secrets with a password each", template: manySecrets(10, whole)},
		{name: "100 Secrets with a password each", template: manySecrets(100, whole)},
		{name: "300 Secrets with a password each", template: manySecrets(300, whole), mostRatio: 15},
		{name: "300 Secrets with a cut password each", template: manySecrets(300, cut), mostRatio: 15},
		{name: "1,000 passwords in one Secret", template: thousandPasswords, mostMegabytes: 500},
		{name: "10 Secrets looked up and copied", template: manySecrets(10, copied), saved: 10},
		{name: "100 Secrets looked up and copied", template: manySecrets(100, copied), saved: 100},
		{name: "1,000 Secrets listed and counted", template: countedList, saved: 1000},
		{name: "10,000 Secrets listed and counted", template: countedList, saved: 10000},
	}
}

func manySecrets(count int, password string) string {
	return fmt.Sprintf(`{{- range $i := until %d }}
---
apiVersion: v1
kind: Secret
metadata: {name: user-{{ $i }}, namespace: growth}
data:
  password: {{ %s | b64enc }}
{{- end }}
`, count, password)
}

const thousandPasswords = `apiVersion: v1
kind: Secret
metadata: {name: users, namespace: growth}
data:
  {{- range $i := until 1000 }}
  user-{{ $i }}: {{ randAlphaNum 24 | b64enc }}
  {{- end }}
`

const countedList = `apiVersion: v1
kind: ConfigMap
metadata: {name: census, namespace: growth}
data:
  secrets: {{ (lookup "v1" "Secret" "vault" "").items | len | quote }}
`

func (w workload) files() map[string]string {
	var snapshot strings.Builder
	for i := range w.saved {
		fmt.Fprintf(&snapshot, "---\napiVersion: v1\nkind: Secret\nmetadata: {name: saved-%d, namespace: vault}\n", i)
		fmt.Fprintf(&snapshot, "stringData: {password: password-of-%08d}\n", i)
	}
	return map[string]string{
		"stage/kustomization.yaml":               "helmCharts:\n- {name: growth, releaseName: growth, namespace: growth}\n",
		"stage/charts/growth/Chart.yaml":         "apiVersion: v2\nname: growth\nversion: 1.0.0\n",
		"stage/charts/growth/values.yaml":        "{}\n",
		"stage/charts/growth/templates/all.yaml": w.template,
		"snapshot/secrets.yaml":                  snapshot.String(),
	}
}

// growth shows how the cost of a first promotion grows with the number of secrets.
func (b *bench) growth() error {
	fmt.Printf("\n| Many secrets (%d runs) | First promote, CPU | verify, CPU | Ratio | promote, peak | verify, peak | Target |\n", b.longRuns())
	fmt.Println("| --- | --- | --- | --- | --- | --- | --- |")
	for i, w := range workloads() {
		var promotions, verifications []cost
		for run := range b.longRuns() {
			promotion, verification, err := b.promoteAndVerify(w, fmt.Sprintf("growth-%d-%d", i, run))
			if err != nil {
				return fmt.Errorf("%s: %w", w.name, err)
			}
			promotions, verifications = append(promotions, promotion), append(verifications, verification)
		}
		promotion, verification := median(promotions), median(verifications)
		ratio := promotion.cpuOver(verification)
		fmt.Printf("| %s | %s | %s | %.1fx | %s | %s | %s |\n", w.name, promotion.cpuSeconds(), verification.cpuSeconds(),
			ratio, promotion.megabytes(), verification.megabytes(), w.target(ratio, promotion.peak))
	}
	return nil
}

// promoteAndVerify works in a new repository, so that the promotion is a first one.
func (b *bench) promoteAndVerify(w workload, folder string) (promotion, verification cost, err error) {
	fresh, err := b.inNewRepository(folder, w.files())
	if err != nil {
		return cost{}, cost{}, err
	}
	where := []string{"stage", "--out", "out", "--timeout", "30m"}
	if w.saved > 0 {
		where = append(where, "--snapshot", "snapshot")
	}
	promotion, err = fresh.time(slices.Concat(command{b.program, "promote"}, where, b.underSops()))
	if err != nil {
		return cost{}, cost{}, err
	}
	verification, err = fresh.time(slices.Concat(command{b.program, "verify"}, where))
	return promotion, verification, err
}

func (b *bench) inNewRepository(folder string, files map[string]string) (*bench, error) {
	fresh := *b
	fresh.repo = filepath.Join(b.scratch, folder)
	if err := writeFiles(fresh.repo, files); err != nil {
		return nil, err
	}
	return &fresh, fresh.startHistory()
}

func (w workload) target(ratio float64, peak int64) string {
	outcome := map[bool]string{true: "met", false: "missed"}
	switch {
	case w.mostRatio > 0:
		return fmt.Sprintf("at most %.0fx: %s", w.mostRatio, outcome[ratio <= w.mostRatio])
	case w.mostMegabytes > 0:
		return fmt.Sprintf("under %d MB: %s", w.mostMegabytes, outcome[peak/1e6 < w.mostMegabytes])
	default:
		return ""
	}
}
