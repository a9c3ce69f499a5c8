package cli

import (
	"github.com/spf13/cobra"

	"github.com/rendergate/rendergate/internal/options"
)

const rootHelp = `rendergate gives a stage's values to its Helm charts, renders Helm and Kustomize
with lookup answered by the target cluster, commits the manifests, and fails
when a fresh render differs from the commit.

Exit status: 0 same or done, 1 differs, 2 error.`

const rootExamples = `  rendergate render web/stages/dev --offline
  rendergate promote web/stages/prod --out rendered/web/prod --context prod
  rendergate verify web/stages/prod --out rendered/web/prod --context prod`

const stageHelp = `

STAGE is a folder with a kustomization, or a quoted pattern such as '*/stages/prod'.
{stage}, {app} and {path} expand in --out, --branch, --start-from, --repo, --context,
--kubeconfig and --snapshot.`

// describe gives a command that has its help and nothing else.
func describe(name string) *cobra.Command {
	return map[string]*cobra.Command{
		options.Render: {
			Use:   "render STAGE...",
			Short: "Print a stage's manifests, or write them to a folder",
			Long: `Print the manifests as kustomize build does, secrets included. With --out, write
the files and the lock that promote would, and leave the commit to the caller.` + stageHelp,
			Example: `  rendergate render web/stages/dev --offline
  rendergate render web/stages/dev --set host=pr-42.example.com | kubectl apply -f -
  rendergate render '*/stages/prod' --out 'rendered/{app}' --context prod`,
		},
		options.Promote: {
			Use:   "promote STAGE... (--out PATH | --branch NAME)",
			Short: "Render, commit, and move the branch only if a fresh render agrees",
			Long: `Render, write a commit, read it back, render afresh, and compare. The branch
moves only when both agree. A promotion that changes nothing makes no commit.` + stageHelp,
			Example: `  rendergate promote web/stages/prod --out rendered/web/prod --context prod
  rendergate promote web/stages/prod --branch stage/prod --chart-version 1.4.2 --push
  rendergate promote web/stages/prod --branch 'stage/{stage}' --from staging --dry-run
  rendergate promote '**' --out 'rendered/{app}/{stage}' --context '{stage}'`,
		},
		options.Verify: {
			Use:   "verify STAGE... (--out PATH | --branch NAME)",
			Short: "Compare a fresh render with the commit",
			Long: `Compare a fresh render with the commit, not with the work tree, and say what
differs and why. Nothing is written. Exits 1 on a difference.` + stageHelp,
			Example: `  rendergate verify web/stages/prod --out rendered/web/prod --context prod
  rendergate verify web/stages/prod --branch stage/prod --recorded-source
  rendergate verify web/stages/prod --branch stage/prod --drift --wait 2m`,
		},
		options.Diff: {
			Use:   "diff STAGE... --base REF",
			Short: "Show how the render changes between a revision and the work tree",
			Long: `Render at REF and in the work tree, and show the changes, for review. With --out
or --branch, use what the last promotion carried. Exits 0 unless it fails.` + stageHelp,
			Example: `  rendergate diff web/stages/prod --base HEAD --offline
  rendergate diff '**' --base origin/main --offline --output markdown`,
		},
		options.Drift: {
			Use:   "drift [STAGE...] (--out PATH... | --branch NAME)",
			Short: "Compare the cluster's objects with the commit",
			Long: `Compare each committed object with the live one, and say who changed what. It
needs no source, and never changes the cluster. Exits 1 on drift. Stages only
fill the placeholders.` + stageHelp,
			Example: `  rendergate drift --out rendered/web/prod --out rendered/api/prod --context prod
  rendergate drift '**' --out 'rendered/{app}/{stage}' --context '{stage}'
  rendergate drift --branch stage/prod --patch > web/stages/prod/hotfix.yaml`,
		},
		options.Status: {
			Use:   "status [STAGE...] [--out PATH | --branch NAME]",
			Short: "Show what each stage was last promoted from",
			Long: `Show each stage's commit, source commit, chart versions and images, and whether
its source has moved on. It needs no cluster and no key. With no STAGE, it takes
every committed lock below --out, which defaults to the current folder, or in
--branch.` + stageHelp,
			Example: `  rendergate status
  rendergate status --branch 'stage/{stage}' --output markdown
  rendergate status web/stages/prod --out rendered/web/prod --history`,
		},
		options.Rollback: {
			Use:   "rollback STAGE... (--out PATH | --branch NAME)",
			Short: "Promote an earlier promotion's source again",
			Long: `Promote the source and the carried inputs of an earlier promotion, as a new commit
through the gate. Passwords stay as they are now. A second rollback goes forward
again; to go further back, name a commit from status --history with --to.` + stageHelp,
			Example: `  rendergate rollback web/stages/prod --out rendered/web/prod --context prod
  rendergate rollback web/stages/prod --branch stage/prod --to 1a2b3c4d --push`,
		},
		options.Remove: {
			Use:   "remove [STAGE...] (--out PATH... | --branch NAME)",
			Short: "Commit the deletion of a stage's manifests and lock",
			Long: `Commit the deletion of a lock and of the files that it lists. It needs no source,
no cluster and no key. Stages only fill the placeholders.` + stageHelp,
			Example: `  rendergate remove --out rendered/web/qa
  rendergate remove --out web --branch stage/qa --dry-run`,
		},
		options.Values: {
			Use:   "values STAGE",
			Short: "Print each release's merged values",
			Long: `Print each release's values as YAML, from the chart's defaults to the flags, with
the secret ones hidden. With --out or --branch, add what the last promotion
carried.` + stageHelp,
			Example: `  rendergate values web/stages/prod --offline --explain
  rendergate values web/stages/prod --out rendered/web/prod --recorded-source`,
		},
		options.Stages: {
			Use:   "stages [DIR]",
			Short: "List the stages below a folder",
			Long: `List the kustomizations that no other one includes, one a line. With --output
json, print an array that a GitHub matrix can take.`,
			Example: `  rendergate stages
  rendergate stages apps --changed-since origin/main --output json`,
		},
		options.Report: {
			Use:   "report FILE...",
			Short: "Merge the JSON reports of several runs",
			Long: `Merge JSON reports into one report and one exit status. A missing shard is an
error. A FILE of - is the standard input.`,
			Example: `  rendergate report shard-*.json --output markdown`,
		},
		"step": {
			Use:   "step",
			Short: "Run a command as a Kargo container step or a GitHub Action",
			Long: `Run one command, configured by a JSON or YAML document in RENDERGATE_CONFIG, or by
one RENDERGATE_* variable for each option. The keys are the flags in camelCase,
plus command (default promote), stages and the credentials. The result goes to
$KARGO_OUTPUT or $GITHUB_OUTPUT, also on failure.`,
			Example: `  RENDERGATE_CONFIG='{"stages": ["src/web/stages/prod"], "out": "out"}' rendergate step
  RENDERGATE_COMMAND=verify RENDERGATE_STAGES=src/web/stages/prod RENDERGATE_OUT=out rendergate step`,
		},
		"serve": {
			Use:   "serve --server-config FILE",
			Short: "Offer promote, verify, drift and the like over HTTP",
			Long: `Offer promote, rollback, remove, verify, drift and status over HTTP, for open-source
Kargo's http step. The file says who may call, and which repositories and clusters each caller may use.`,
			Example: `  rendergate serve --server-config /etc/rendergate/server.yaml --listen :8080`,
		},
	}[name]
}
