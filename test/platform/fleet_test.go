package platform_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/harness"
)

type jobSpec struct {
	Completions int
	Template    struct {
		Spec struct{ Containers []struct{ Args []string } }
	}
}

type workload struct {
	Spec struct {
		jobSpec     `yaml:",inline"`
		JobTemplate struct{ Spec jobSpec } `yaml:"jobTemplate"`
	}
}

func TestFleetExamples(t *testing.T) {
	t.Parallel()
	cluster := newShopCluster(t)
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	write(t, kubeconfig, cluster.limited)
	checkout, origin := shop(t)
	run(t, checkout, nil, harness.Binary(t), "promote", "**", "--branch=stage/{stage}", "--out={app}", "--push", "--kubeconfig="+kubeconfig).expect(t, 0)

	// pod runs a Job's container in a fresh shallow clone, as its init container leaves it.
	pod := func(t *testing.T, job jobSpec, index int) finished {
		source := t.TempDir()
		git(t, source, "clone", "--depth=1", "file://"+origin, ".")
		inPod := strings.NewReplacer("$(JOB_COMPLETION_INDEX)", strconv.Itoa(index),
			"/etc/rendergate/kubeconfig", kubeconfig, "--in-cluster", "--kubeconfig="+kubeconfig)
		var args []string
		for _, arg := range job.Template.Spec.Containers[0].Args {
			args = append(args, inPod.Replace(arg))
		}
		return run(t, source, []string{"HOME=" + t.TempDir()}, harness.Binary(t), args...)
	}

	t.Run("the API server accepts the manifests under the restricted policy", func(t *testing.T) {
		cluster.Kubectl(t, "label", "namespace", "shop", "pod-security.kubernetes.io/warn=restricted")
		for _, path := range examples(t, "examples/fleet/*job.yaml") {
			cluster.Kubectl(t, "create", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "--namespace=shop", "--filename", inRepository(path))
		}
	})

	t.Run("the Indexed Job's pods verify each stage once", func(t *testing.T) {
		job := documents[workload](t, "examples/fleet/indexed-job.yaml")[0].Spec.jobSpec
		logs := make([]string, job.Completions)
		for index := range logs {
			logs[index] = pod(t, job, index).expect(t, 0).log
		}
		for _, stage := range examples(t, "examples/shop/*/stages/*") {
			stage, pods := strings.TrimPrefix(stage, "examples/shop/"), 0
			for _, log := range logs {
				if strings.Contains(log, stage) {
					pods++
				}
			}
			if pods != 1 {
				t.Errorf("%d pods verified %s:\n%s", pods, stage, strings.Join(logs, "\n"))
			}
		}
	})

	t.Run("the CronJob finds drift", func(t *testing.T) {
		job := documents[workload](t, "examples/fleet/cronjob.yaml")[0].Spec.JobTemplate.Spec
		cluster.sync(t, origin, "stage/prod", "web")
		cluster.sync(t, origin, "stage/prod", "api")
		cluster.Kubectl(t, "scale", "deployment/api", "--namespace=shop", "--replicas=9")
		pod(t, job, 0).expect(t, 0)
		cluster.Kubectl(t, "scale", "deployment/web", "--namespace=shop", "--replicas=9")
		pod(t, job, 0).expect(t, 1, "Deployment shop/web", "2 -> 9")
	})

	t.Run("the matrix's reports merge, and a missing one fails", func(t *testing.T) {
		const file = "examples/fleet/github-matrix.yaml"
		merging := newRunner(t, t.TempDir())
		shards := documents[workflow](t, file)[0].Jobs["verify"].Strategy.Matrix["shard"]
		for _, shard := range shards {
			r := newRunner(t, "")
			r.contexts["secrets.KUBECONFIG"], r.contexts["matrix.shard"], r.contexts["strategy.job-total"] = cluster.limited, shard, strconv.Itoa(len(shards))
			r.job(t, file, "verify", origin).expect(t, 0)
			name := "shard-" + shard + ".json"
			write(t, filepath.Join(merging.workspace, "reports", name), read(t, filepath.Join(r.temp, name)))
		}
		merging.job(t, file, "report", origin).expect(t, 0, "6 stages").expectOutputs(t, map[string]string{"result": "same"})
		check.NoError(t, os.Remove(filepath.Join(merging.workspace, "reports/shard-1.json")))
		merging.job(t, file, "report", origin).expect(t, 2, "shard").expectOutputs(t, map[string]string{"result": "error"})
	})
}
