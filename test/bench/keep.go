package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/rendergate/rendergate/test/apiserver"
)

// keep checks that no chart loses a password, whether rendergate or Helm installed it.
// It measures nothing, and fails if any check does.
func (b *bench) keep() (err error) {
	empty, err := apiserver.Start()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, empty.Stop()) }()
	helmManaged, err := apiserver.Start()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, helmManaged.Stop()) }()

	var failures []error
	cell := func(app, summary string, err error) string {
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", app, err))
			return "FAILED"
		}
		return summary
	}
	fmt.Println("\n| Chart | Promoted, applied, then a value changed | Taken over from helm install |\n| --- | --- | --- |")
	for _, app := range b.apps() {
		changed, changeErr := b.against(empty).changeValue(app)
		adopted, adoptErr := b.against(helmManaged).takeOver(app)
		fmt.Printf("| %s | %s | %s |\n", app, cell(app, changed, changeErr), cell(app, adopted, adoptErr))
	}
	return errors.Join(failures...)
}

// against gives a bench whose commands all use another cluster.
func (b *bench) against(server *apiserver.Server) *bench {
	other := *b
	other.kubeconfig = server.Kubeconfig
	return &other
}

// gate gives the commands that promote and verify an app's first stage.
func (b *bench) gate(app, out string) (promote, verify command) {
	where := []string{stagePath(app, b.stages[app][0]), "--out", out}
	promote = slices.Concat(command{b.program, "promote"}, where, b.underSops())
	verify = slices.Concat(command{b.program, "verify"}, where)
	return promote, verify
}

// changeValue promotes and applies an app, then promotes a changed value.
func (b *bench) changeValue(app string) (summary string, err error) {
	out := "changed/" + app
	promote, verify := b.gate(app, out)
	if err := b.inOrder(promote); err != nil {
		return "", err
	}
	before, decrypted, err := b.decrypt(out)
	if err != nil {
		return "", err
	}
	if err := b.applyFolder(app, decrypted); err != nil {
		return "", err
	}
	if err := b.inOrder(verify); err != nil {
		return "", err
	}
	if err := b.raiseNumber(stagePath(app, b.stages[app][0]) + "/values.yaml"); err != nil {
		return "", err
	}
	if err := b.inOrder(promote, verify); err != nil {
		return "", err
	}
	manifests, err := b.output(command{"git", "show", "--name-only", "--format=", "--", out + "/*.yaml"})
	if err != nil {
		return "", err
	}
	if len(manifests) == 0 {
		return "", errors.New("the changed value reached no manifest; end the stage's values.yaml with a number that does")
	}
	after, _, err := b.decrypt(out)
	if err != nil {
		return "", err
	}
	if lost := before.lostIn(after); len(lost) > 0 {
		return "", fmt.Errorf("a changed value replaced %s", strings.Join(lost, ", "))
	}
	return fmt.Sprintf("%d Secret values kept", len(before)), nil
}

var number = regexp.MustCompile(`\d+`)

// raiseNumber adds one to the last number in a values file, and commits that.
func (b *bench) raiseNumber(name string) error {
	text, err := os.ReadFile(filepath.Join(b.repo, name))
	if err != nil {
		return err
	}
	places := number.FindAllIndex(text, -1)
	if len(places) == 0 {
		return fmt.Errorf("%s has no number to change; add one, such as a replica count", name)
	}
	start, end := places[len(places)-1][0], places[len(places)-1][1]
	old, err := strconv.Atoi(string(text[start:end]))
	if err != nil {
		return err
	}
	raised := fmt.Sprintf("%s%d%s", text[:start], old+1, text[end:])
	if err := writeFiles(b.repo, map[string]string{name: raised}); err != nil {
		return err
	}
	return b.commit()
}

// takeOver installs an app with the real Helm, then promotes it for the first time.
func (b *bench) takeOver(app string) (summary string, err error) {
	live, atRisk, err := b.installWithHelm(app)
	if err != nil {
		return "", err
	}
	out := "adopted/" + app
	promote, verify := b.gate(app, out)
	firstErr := b.inOrder(promote)
	switch {
	case firstErr == nil && len(atRisk) > 0:
		return "", fmt.Errorf("a first promotion did not stop, though it replaces the live %s", strings.Join(atRisk, ", "))
	case firstErr != nil && len(atRisk) == 0:
		return "", fmt.Errorf("a first promotion stopped, though it replaces no live Secret value: %w", firstErr)
	case firstErr != nil && !offersAdopt(firstErr):
		return "", fmt.Errorf("a first promotion failed, but not by exit status 2 with --adopt as a way out: %w", firstErr)
	}
	if err := b.inOrder(append(promote, "--adopt")); err != nil {
		return "", err
	}
	committed, _, err := b.decrypt(out)
	if err != nil {
		return "", err
	}
	if lost := live.lostIn(committed); len(lost) > 0 {
		return "", fmt.Errorf("after --adopt, the commit differs from the live %s", strings.Join(lost, ", "))
	}
	if err := b.inOrder(verify); err != nil {
		return "", err
	}
	if len(atRisk) == 0 {
		return fmt.Sprintf("no stop; %d live values kept", len(live)), nil
	}
	return fmt.Sprintf("stopped for %d; %d live values kept", len(atRisk), len(live)), nil
}

func offersAdopt(err error) bool {
	exit, exited := errors.AsType[*exec.ExitError](err)
	return exited && exit.ExitCode() == 2 && strings.Contains(err.Error(), "--adopt")
}

// installWithHelm gives the live Secret values, and names those that the chart
// draws again. Helm's own second render says which, so rendergate is not its own judge.
func (b *bench) installWithHelm(app string) (live secretValues, atRisk []string, err error) {
	release, err := b.helmArguments(app)
	if err != nil {
		return nil, nil, err
	}
	helm := installed("helm")
	if err := b.inOrder(slices.Concat(command{helm, "install", "--create-namespace"}, release)); err != nil {
		return nil, nil, err
	}
	live, err = b.liveSecrets(app)
	if err != nil {
		return nil, nil, err
	}
	manifests, err := b.output(slices.Concat(command{helm, "template", "--dry-run=server"}, release))
	if err != nil {
		return nil, nil, err
	}
	rendered, err := secretsIn(manifests)
	if err != nil {
		return nil, nil, err
	}
	return live, live.changedIn(rendered), nil
}

// helmArguments names the release, chart and values that Kustomize's reference has.
func (b *bench) helmArguments(app string) ([]string, error) {
	base := filepath.Join(b.repo, ".reference", app, b.stages[app][0], "base")
	text, err := os.ReadFile(filepath.Join(base, "kustomization.yaml"))
	if err != nil {
		return nil, err
	}
	var reference types.Kustomization
	if err := yaml.Unmarshal(text, &reference); err != nil {
		return nil, err
	}
	if len(reference.HelmCharts) != 1 || reference.HelmGlobals == nil {
		return nil, fmt.Errorf("%s needs one helmCharts entry and a chartHome", base)
	}
	entry := reference.HelmCharts[0]
	chart := filepath.Join(base, reference.HelmGlobals.ChartHome, entry.Name)
	arguments := []string{entry.ReleaseName, chart, "--namespace", app, "--no-hooks"}
	for _, file := range append([]string{entry.ValuesFile}, entry.AdditionalValuesFiles...) {
		if file != "" {
			arguments = append(arguments, "--values", filepath.Join(base, file))
		}
	}
	return arguments, nil
}
