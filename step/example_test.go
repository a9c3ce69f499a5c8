package step_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/rendergate/rendergate/step"
	"github.com/rendergate/rendergate/test/gitserver"
)

func ExampleRender() {
	shop := newShop()
	defer shop.remove()

	var manifests strings.Builder
	config := shop.config()
	config.Stages = []string{shop.path("web/stages/prod")}
	config.Offline = true
	config.Set = []string{"replicas=4"}
	config.Manifests = &manifests
	result := step.Render(context.Background(), config)

	fmt.Println(result.Verdict, result.Stages[0].Objects, "objects")
	for line := range strings.Lines(manifests.String()) {
		if strings.HasPrefix(line, "kind:") || strings.Contains(line, "replicas:") {
			fmt.Print(line)
		}
	}
	// Output:
	// rendered 2 objects
	// kind: Service
	// kind: Deployment
	//   replicas: 4
}

func ExamplePromote() {
	shop := newShop()
	defer shop.remove()

	config := shop.config()
	config.Stages = []string{shop.path("web/stages/prod")}
	config.Snapshot = shop.path("snapshots/prod")
	config.Out = []string{shop.path("rendered/prod")}
	config.Author = "Release Bot <bot@example.com>"
	result := step.Promote(context.Background(), config)

	fmt.Println(result.Verdict, "on", result.Branch)
	for _, change := range result.Stages[0].Changes {
		fmt.Println(change.Change, change.Kind, change.Name)
	}

	// With nothing new, there is no second commit.
	fmt.Println(step.Promote(context.Background(), config).Verdict)
	// Output:
	// promoted on main
	// added Deployment web
	// added Service web
	// unchanged
}

func ExampleVerify() {
	shop := newShop()
	defer shop.remove()

	config := shop.config()
	config.Stages = []string{shop.path("web/stages/prod")}
	config.Snapshot = shop.path("snapshots/prod")
	config.Out = []string{shop.path("rendered/prod")}
	promotion := config
	promotion.Author = "Release Bot <bot@example.com>"
	fmt.Println(step.Promote(context.Background(), promotion).Verdict)
	fmt.Println(step.Verify(context.Background(), config).Verdict)

	// The chart looks its replica count up in the cluster, where someone now raises it.
	shop.edit("snapshots/prod/sizing.yaml", `webReplicas: "2"`, `webReplicas: "5"`)
	result := step.Verify(context.Background(), config)

	fmt.Println(result.Verdict, "with exit status", result.ExitStatus())
	for _, object := range result.Stages[0].Differences {
		for _, field := range object.Fields {
			fmt.Println(object.Kind, field.Path, field.Old, "->", field.New)
		}
		for _, cause := range object.Causes {
			fmt.Printf("%s: %s\n", cause.Kind, cause.Subject)
		}
	}
	// Output:
	// promoted
	// same
	// differs with exit status 1
	// Deployment spec.replicas 2 -> 5
	// cluster: ConfigMap platform/sizing
}

func ExampleDiff() {
	shop := newShop()
	defer shop.remove()
	shop.edit("api/stages/prod/values.yaml", "replicas: 3", "replicas: 6")

	config := shop.config()
	config.Stages = []string{shop.path("api/stages/dev"), shop.path("api/stages/prod")}
	config.Offline = true
	config.Base = "HEAD"
	result := step.Diff(context.Background(), config)

	for _, stage := range result.Stages {
		fmt.Println(stage.Stage, stage.Verdict)
		for _, object := range stage.Changes {
			for _, field := range object.Fields {
				fmt.Println(object.Kind, field.Path, field.Old, "->", field.New)
			}
		}
	}
	// Output:
	// api/stages/dev unchanged
	// api/stages/prod changed
	// Deployment spec.replicas 3 -> 6
}

// This one needs a cluster, so it is compiled and not run.
func ExampleDrift() {
	result := step.Drift(context.Background(), step.Config{Out: []string{"rendered/prod"}, Context: "prod"})
	for _, stage := range result.Stages {
		fmt.Println(stage.Out, stage.Verdict)
	}
}

func ExampleErrorKind() {
	shop := newShop()
	defer shop.remove()

	promote := func(config step.Config) {
		switch result := step.Promote(context.Background(), config); result.ErrorKind {
		case "":
			fmt.Println(result.Verdict)
		case step.Temporary:
			fmt.Println("try again later")
		case step.Refused:
			fmt.Println("a person must choose a way out")
		case step.BadOptions:
			fmt.Println("mend the pipeline")
		default: // BadSource, or a kind from a later release.
			fmt.Println("tell the authors of", result.Stages[0].Stage)
		}
	}
	config := shop.config()
	config.Stages = []string{shop.path("web/stages/prod")}
	config.Snapshot = shop.path("snapshots/prod")
	promote(config) // It names no destination.

	config.Out = []string{shop.path("rendered/prod")}
	promote(config)

	config.Snapshot, config.Offline = "", true
	promote(config) // The stage's lookups would now find nothing.

	shop.edit("web/stages/prod/kustomization.yaml", "../../base", "../../gone")
	promote(config)
	// Output:
	// mend the pipeline
	// promoted
	// a person must choose a way out
	// tell the authors of web/stages/prod
}

func ExampleStages() {
	shop := newShop()
	defer shop.remove()

	config := shop.config()
	config.Stages = []string{shop.path("web")}
	stages, err := step.Stages(context.Background(), config)
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, found := range stages {
		fmt.Println(found.App, found.Stage)
	}
	// Output:
	// web dev
	// web prod
	// web staging
}

// checkout is a scratch git repository, with a chart cache beside it.
type checkout struct{ scratch string }

// newShop commits a copy of examples/shop.
func newShop() checkout {
	scratch, err := os.MkdirTemp("", "rendergate-example-")
	panicOn(err)
	shop := checkout{scratch}
	panicOn(os.CopyFS(shop.path("."), os.DirFS("../examples/shop")))
	for _, args := range [][]string{{"init", "--template="}, {"add", "--all"}, {"commit", "--message", "Add the shop"}} {
		_, err := gitserver.Try(shop.path("."), args...)
		panicOn(err)
	}
	return shop
}

// config keeps a run from the machine's own credentials, git settings and cache.
func (c checkout) config() step.Config {
	environment := map[string]string{"HOME": c.scratch, "GIT_CONFIG_NOSYSTEM": "1"}
	return step.Config{
		CacheDir: filepath.Join(c.scratch, "cache"),
		Getenv:   func(name string) string { return environment[name] },
	}
}

func (c checkout) path(name string) string { return filepath.Join(c.scratch, "shop", name) }

func (c checkout) edit(name, from, to string) {
	text, err := os.ReadFile(c.path(name))
	panicOn(err)
	panicOn(os.WriteFile(c.path(name), []byte(strings.Replace(string(text), from, to, 1)), 0o600))
}

func (c checkout) remove() { panicOn(os.RemoveAll(c.scratch)) }

func panicOn(err error) {
	if err != nil {
		panic(err)
	}
}
