name: rendergate
description: Render Helm and Kustomize with live lookup, commit the manifests, and fail when a fresh render differs.
branding:
  icon: git-commit
  color: green

inputs:
  working-directory:
    description: The folder from which paths start.
    default: .
  config:
    description: Any of the options as one JSON or YAML document. It wins over the other inputs.
  # begin generated inputs (make generate)
  command:
    description: "What to run: render, promote, verify, diff, drift, status, rollback, remove, values, stages or report. Default: promote."
  stages:
    description: "Folders with a kustomization, or patterns such as */stages/prod. For the stages command, the one folder to search. One a line."
  files:
    description: "The JSON reports to merge, or patterns such as reports/*.json. One a line."
  root:
    description: "Read no source outside this folder. Default: the enclosing checkout, else the current folder."
  output:
    description: "The report's format: text, json or markdown. Default: text."
  report-file:
    description: "Also write the JSON report to this file."
  verbose:
    description: "Also list what the report would fold or only count, such as ignored fields."
  out:
    description: "The folder of the rendered manifests. With a branch, a path in its tree. drift, status and remove take several. One a line."
  branch:
    description: "Use this branch and touch no work tree. promote creates a missing one, as an orphan."
  start-from:
    description: "Start a missing --branch from this one, as a pull request needs."
  repo:
    description: "The repository that holds the branch. Default: the source's."
  layout:
    description: "How the files are named: kargo, kustomize or single. Default: kargo."
  push:
    description: "Push the commit. Never forces."
  dry-run:
    description: "Do all but write, and report as the real run would."
  message:
    description: "The commit message. Default: one that says what changed."
  author:
    description: "The commit's author. Default: git's configured one."
  kubeconfig:
    description: "The live cluster's kubeconfig. Default: as kubectl finds it. A step also takes its content."
  context:
    description: "The kubeconfig's context. Default: its current one."
  in-cluster:
    description: "Use the pod's own service account and cluster."
  snapshot:
    description: "A folder of YAML or JSON objects that stands in for the cluster."
  offline:
    description: "Use no cluster, as helm template does: lookup finds nothing."
  namespace:
    description: "The namespace to use where the source names none."
  qps:
    description: "The most requests a second to each API server."
  chart-version:
    description: "Use this version of a chart. One a line."
  image:
    description: "Replace an image, as kustomize edit set image does. One a line."
  set:
    description: "Set a chart's value, as Helm's --set does. One a line."
  set-string:
    description: "Set a chart's value to a string, as Helm's --set-string does. One a line."
  carried:
    description: "What to do with what the last promotion carried and this one leaves out: keep or drop."
  from:
    description: "Take the source commit, the chart versions and the images that the sibling stage NAME has."
  source:
    description: "Render this commit instead of the work tree."
  to:
    description: "The promotion to go back to. Default: the latest with another source or other carried inputs."
  current-settings:
    description: "With an earlier source, take ignore and secrets from the work tree's rendergate.yaml."
  recorded-source:
    description: "Use the lock's source commit and what it carried, so that only the cluster's answers are new."
  adopt:
    description: "Take over a folder that holds other manifests or another stage's lock, and keep the cluster's live passwords."
  new-cluster:
    description: "Accept another cluster than the lock's."
  regenerate:
    description: "Replace generated passwords and certificates. One a line."
  secrets:
    description: "What to do with secret material in written files: refuse, sealed, sops or plain. Default: rendergate.yaml's policy, else refuse."
  age-recipient:
    description: "Encrypt for this age public key, under the sops or the sealed policy. One a line."
  sealed-cert:
    description: "Seal for this certificate, from kubeseal --fetch-cert, under the sealed policy."
  strict:
    description: "Fail on a carried input that matches nothing or hides an edit, an unknown values key, or a hook with no appliedBy."
  check-apply:
    description: "Dry-run the objects on the API server first, and exit 1 if it rejects one."
  history:
    description: "Also list the earlier promotions."
  explain:
    description: "Add a comment to each value that says where it was set."
  if-changed:
    description: "Skip the render when the lock proves that nothing it depends on has changed."
  drift:
    description: "Also compare the cluster's objects with the commit."
  wait:
    description: "Poll for this long until the cluster matches the commit."
  patch:
    description: "Print only the Kustomize patches that put the drift into the source."
  base:
    description: "The revision to compare the work tree with."
  changed-since:
    description: "List only the stages that read a file changed since this revision."
  timeout:
    description: "The time limit for each stage. Default: 5m."
  jobs:
    description: "How many stages to work on at once. Default: one a core."
  shard:
    description: "Take only part I of N of the stages. I counts from 0."
  cache-dir:
    description: "Where to keep downloads. Default: the user's cache folder, else a temporary one."
  plain-http:
    description: "Allow charts to be fetched without TLS."
  age-key:
    description: "The age identity that opens the lock, encrypted Secrets and encrypted inputs."
  git-token:
    description: "A token for git over HTTPS."
  git-username:
    description: "The user name for git over HTTPS."
  git-password:
    description: "The password for git over HTTPS."
  git-hosts:
    description: "The hosts that may be sent the git token or password, separated by commas."
  ssh-key:
    description: "A private key for git over SSH."
  ssh-known-hosts:
    description: "known_hosts lines for git over SSH."
  signing-key:
    description: "An SSH or OpenPGP private key that signs the commits."
  signing-passphrase:
    description: "The signing key's passphrase."
  chart-host:
    description: "The chart repository or registry that gets the chart user name and password."
  chart-username:
    description: "The user name for the chart host."
  chart-password:
    description: "The password or token for the chart host."
  chart-credentials:
    description: "Logins for several chart hosts, as a Docker config.json."
  ca-cert:
    description: "More CA certificates to trust: PEM, or the path of a PEM file."
  # end generated inputs

outputs:
  result:
    description: same, differs, promoted, removed, unchanged, changed, rendered, listed or error.
    value: ${{ steps.run.outputs.result }}
  changed:
    description: true if a commit was made, files were changed, or a difference was found.
    value: ${{ steps.run.outputs.changed }}
  commit:
    description: The commit that holds the manifests, where all stages share one.
    value: ${{ steps.run.outputs.commit }}
  branch:
    description: Its branch, where all stages share one.
    value: ${{ steps.run.outputs.branch }}
  chartVersions:
    description: A JSON object from release to chart version.
    value: ${{ steps.run.outputs.chartVersions }}
  summary:
    description: The verdict in one line.
    value: ${{ steps.run.outputs.summary }}
  stages:
    description: From the stages command, a JSON array of objects with path, app and stage.
    value: ${{ steps.run.outputs.stages }}

# Composite, because a container action has to run as root to write to the workspace.
runs:
  using: composite
  steps:
  # hashFiles cannot see the action's own folder, and a ref such as main moves.
  - name: Find this version of rendergate, or download its release
    id: binary
    shell: bash
    env:
      ACTION_REPOSITORY: ${{ github.action_repository }}
      ACTION_REF: ${{ github.action_ref }}
    run: |
      cd "$GITHUB_ACTION_PATH"
      digest=$(find go.mod go.sum cmd internal kustomize render step -type f -print0 | LC_ALL=C sort -z | xargs -0 git hash-object --no-filters -- | git hash-object --stdin)
      path=$RUNNER_TEMP/rendergate-$digest/rendergate
      [ -x "$path" ] || sh scripts/download-release.sh "$ACTION_REPOSITORY" "$ACTION_REF" "$path"
      {
        echo "key=rendergate-$RUNNER_OS-$RUNNER_ARCH-$digest"
        echo "path=$path"
        if [ -x "$path" ]; then echo present=true; fi
      } >>"$GITHUB_OUTPUT"

  - id: cache
    if: steps.binary.outputs.present != 'true'
    uses: actions/cache/restore@v4
    with:
      key: ${{ steps.binary.outputs.key }}
      path: ${{ steps.binary.outputs.path }}

  - if: steps.binary.outputs.present != 'true' && steps.cache.outputs.cache-hit != 'true'
    uses: actions/setup-go@v6
    with:
      go-version: "1.26"
      cache: false

  - name: Build rendergate
    if: steps.binary.outputs.present != 'true' && steps.cache.outputs.cache-hit != 'true'
    shell: bash
    env:
      BINARY: ${{ steps.binary.outputs.path }}
    # The job's own Go settings may aim at another platform or workspace.
    run: GOOS='' GOARCH='' GOWORK=off GOFLAGS=-buildvcs=false go -C "$GITHUB_ACTION_PATH" build -ldflags='-s -w' -o "$BINARY" ./cmd/rendergate

  # Saved now, because a job that the gate fails would save nothing at its end.
  - if: steps.binary.outputs.present != 'true' && steps.cache.outputs.cache-hit != 'true'
    uses: actions/cache/save@v4
    with:
      key: ${{ steps.binary.outputs.key }}
      path: ${{ steps.binary.outputs.path }}

  - name: Run rendergate
    id: run
    shell: bash
    working-directory: ${{ inputs.working-directory }}
    run: '"$BINARY" step'
    env:
      BINARY: ${{ steps.binary.outputs.path }}
      RENDERGATE_CONFIG: ${{ inputs.config || env.RENDERGATE_CONFIG }}
      # begin generated variables (make generate)
      RENDERGATE_COMMAND: ${{ inputs.command || env.RENDERGATE_COMMAND }}
      RENDERGATE_STAGES: ${{ inputs.stages || env.RENDERGATE_STAGES }}
      RENDERGATE_FILES: ${{ inputs.files || env.RENDERGATE_FILES }}
      RENDERGATE_ROOT: ${{ inputs.root || env.RENDERGATE_ROOT }}
      RENDERGATE_OUTPUT: ${{ inputs.output || env.RENDERGATE_OUTPUT }}
      RENDERGATE_REPORT_FILE: ${{ inputs.report-file || env.RENDERGATE_REPORT_FILE }}
      RENDERGATE_VERBOSE: ${{ inputs.verbose || env.RENDERGATE_VERBOSE }}
      RENDERGATE_OUT: ${{ inputs.out || env.RENDERGATE_OUT }}
      RENDERGATE_BRANCH: ${{ inputs.branch || env.RENDERGATE_BRANCH }}
      RENDERGATE_START_FROM: ${{ inputs.start-from || env.RENDERGATE_START_FROM }}
      RENDERGATE_REPO: ${{ inputs.repo || env.RENDERGATE_REPO }}
      RENDERGATE_LAYOUT: ${{ inputs.layout || env.RENDERGATE_LAYOUT }}
      RENDERGATE_PUSH: ${{ inputs.push || env.RENDERGATE_PUSH }}
      RENDERGATE_DRY_RUN: ${{ inputs.dry-run || env.RENDERGATE_DRY_RUN }}
      RENDERGATE_MESSAGE: ${{ inputs.message || env.RENDERGATE_MESSAGE }}
      RENDERGATE_AUTHOR: ${{ inputs.author || env.RENDERGATE_AUTHOR }}
      RENDERGATE_KUBECONFIG: ${{ inputs.kubeconfig || env.RENDERGATE_KUBECONFIG }}
      RENDERGATE_CONTEXT: ${{ inputs.context || env.RENDERGATE_CONTEXT }}
      RENDERGATE_IN_CLUSTER: ${{ inputs.in-cluster || env.RENDERGATE_IN_CLUSTER }}
      RENDERGATE_SNAPSHOT: ${{ inputs.snapshot || env.RENDERGATE_SNAPSHOT }}
      RENDERGATE_OFFLINE: ${{ inputs.offline || env.RENDERGATE_OFFLINE }}
      RENDERGATE_NAMESPACE: ${{ inputs.namespace || env.RENDERGATE_NAMESPACE }}
      RENDERGATE_QPS: ${{ inputs.qps || env.RENDERGATE_QPS }}
      RENDERGATE_CHART_VERSION: ${{ inputs.chart-version || env.RENDERGATE_CHART_VERSION }}
      RENDERGATE_IMAGE: ${{ inputs.image || env.RENDERGATE_IMAGE }}
      RENDERGATE_SET: ${{ inputs.set || env.RENDERGATE_SET }}
      RENDERGATE_SET_STRING: ${{ inputs.set-string || env.RENDERGATE_SET_STRING }}
      RENDERGATE_CARRIED: ${{ inputs.carried || env.RENDERGATE_CARRIED }}
      RENDERGATE_FROM: ${{ inputs.from || env.RENDERGATE_FROM }}
      RENDERGATE_SOURCE: ${{ inputs.source || env.RENDERGATE_SOURCE }}
      RENDERGATE_TO: ${{ inputs.to || env.RENDERGATE_TO }}
      RENDERGATE_CURRENT_SETTINGS: ${{ inputs.current-settings || env.RENDERGATE_CURRENT_SETTINGS }}
      RENDERGATE_RECORDED_SOURCE: ${{ inputs.recorded-source || env.RENDERGATE_RECORDED_SOURCE }}
      RENDERGATE_ADOPT: ${{ inputs.adopt || env.RENDERGATE_ADOPT }}
      RENDERGATE_NEW_CLUSTER: ${{ inputs.new-cluster || env.RENDERGATE_NEW_CLUSTER }}
      RENDERGATE_REGENERATE: ${{ inputs.regenerate || env.RENDERGATE_REGENERATE }}
      RENDERGATE_SECRETS: ${{ inputs.secrets || env.RENDERGATE_SECRETS }}
      RENDERGATE_AGE_RECIPIENT: ${{ inputs.age-recipient || env.RENDERGATE_AGE_RECIPIENT }}
      RENDERGATE_SEALED_CERT: ${{ inputs.sealed-cert || env.RENDERGATE_SEALED_CERT }}
      RENDERGATE_STRICT: ${{ inputs.strict || env.RENDERGATE_STRICT }}
      RENDERGATE_CHECK_APPLY: ${{ inputs.check-apply || env.RENDERGATE_CHECK_APPLY }}
      RENDERGATE_HISTORY: ${{ inputs.history || env.RENDERGATE_HISTORY }}
      RENDERGATE_EXPLAIN: ${{ inputs.explain || env.RENDERGATE_EXPLAIN }}
      RENDERGATE_IF_CHANGED: ${{ inputs.if-changed || env.RENDERGATE_IF_CHANGED }}
      RENDERGATE_DRIFT: ${{ inputs.drift || env.RENDERGATE_DRIFT }}
      RENDERGATE_WAIT: ${{ inputs.wait || env.RENDERGATE_WAIT }}
      RENDERGATE_PATCH: ${{ inputs.patch || env.RENDERGATE_PATCH }}
      RENDERGATE_BASE: ${{ inputs.base || env.RENDERGATE_BASE }}
      RENDERGATE_CHANGED_SINCE: ${{ inputs.changed-since || env.RENDERGATE_CHANGED_SINCE }}
      RENDERGATE_TIMEOUT: ${{ inputs.timeout || env.RENDERGATE_TIMEOUT }}
      RENDERGATE_JOBS: ${{ inputs.jobs || env.RENDERGATE_JOBS }}
      RENDERGATE_SHARD: ${{ inputs.shard || env.RENDERGATE_SHARD }}
      RENDERGATE_CACHE_DIR: ${{ inputs.cache-dir || env.RENDERGATE_CACHE_DIR }}
      RENDERGATE_PLAIN_HTTP: ${{ inputs.plain-http || env.RENDERGATE_PLAIN_HTTP }}
      RENDERGATE_AGE_KEY: ${{ inputs.age-key || env.RENDERGATE_AGE_KEY }}
      RENDERGATE_GIT_TOKEN: ${{ inputs.git-token || env.RENDERGATE_GIT_TOKEN }}
      RENDERGATE_GIT_USERNAME: ${{ inputs.git-username || env.RENDERGATE_GIT_USERNAME }}
      RENDERGATE_GIT_PASSWORD: ${{ inputs.git-password || env.RENDERGATE_GIT_PASSWORD }}
      RENDERGATE_GIT_HOSTS: ${{ inputs.git-hosts || env.RENDERGATE_GIT_HOSTS }}
      RENDERGATE_SSH_KEY: ${{ inputs.ssh-key || env.RENDERGATE_SSH_KEY }}
      RENDERGATE_SSH_KNOWN_HOSTS: ${{ inputs.ssh-known-hosts || env.RENDERGATE_SSH_KNOWN_HOSTS }}
      RENDERGATE_SIGNING_KEY: ${{ inputs.signing-key || env.RENDERGATE_SIGNING_KEY }}
      RENDERGATE_SIGNING_PASSPHRASE: ${{ inputs.signing-passphrase || env.RENDERGATE_SIGNING_PASSPHRASE }}
      RENDERGATE_CHART_HOST: ${{ inputs.chart-host || env.RENDERGATE_CHART_HOST }}
      RENDERGATE_CHART_USERNAME: ${{ inputs.chart-username || env.RENDERGATE_CHART_USERNAME }}
      RENDERGATE_CHART_PASSWORD: ${{ inputs.chart-password || env.RENDERGATE_CHART_PASSWORD }}
      RENDERGATE_CHART_CREDENTIALS: ${{ inputs.chart-credentials || env.RENDERGATE_CHART_CREDENTIALS }}
      RENDERGATE_CA_CERT: ${{ inputs.ca-cert || env.RENDERGATE_CA_CERT }}
      # end generated variables
