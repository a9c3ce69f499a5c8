# Shows in the job's summary how a pull request changes the rendered manifests.
# It uses no secret, so it also runs for forks.
name: Rendered diff

on: pull_request

permissions:
  contents: read

jobs:
  diff:
    runs-on: ubuntu-latest
    steps:
    - uses: actions/checkout@v5
      with:
        # HEAD is the pull request's merge commit, and its first parent is the base.
        fetch-depth: 2
    # A pattern matches only stages that still exist.
    - name: List the stages that the pull request deletes
      id: deleted
      run: |
        {
          echo 'stages<<//'
          git -c core.quotePath=false diff --name-only --no-renames --diff-filter=D HEAD~1 -- '*/stages/*/kustomization.yaml' |
            sed 's|/kustomization.yaml$||'
          echo '//'
        } >>"$GITHUB_OUTPUT"
    - uses: rendergate/rendergate@main
      with:
        command: diff
        stages: |
          **
          ${{ steps.deleted.outputs.stages }}
        base: HEAD~1
        offline: true
