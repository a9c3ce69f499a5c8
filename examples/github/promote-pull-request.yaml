# On request, proposes for prod what staging runs, as a signed pull request against stage/prod.
# The repository must let Actions create pull requests.
name: Propose for prod

on:
  workflow_dispatch:

permissions:
  contents: write
  pull-requests: write

jobs:
  propose:
    runs-on: ubuntu-latest
    steps:
    - uses: actions/checkout@v5
    - uses: rendergate/rendergate@main
      id: promote
      with:
        stages: "*/stages/prod"
        from: staging
        branch: promote/prod-${{ github.run_id }}
        start-from: stage/{stage}
        out: "{app}"
        push: true
        kubeconfig: ${{ secrets.KUBECONFIG }}
        context: "{stage}"
        # GitHub shows the commit as verified if this address and the key are of one account.
        author: Deployer <deployer@example.com>
        signing-key: ${{ secrets.SIGNING_KEY }}
    - if: steps.promote.outputs.changed == 'true'
      env:
        GH_TOKEN: ${{ github.token }}
        BRANCH: ${{ steps.promote.outputs.branch }}
        SUMMARY: ${{ steps.promote.outputs.summary }}
      run: gh pr create --base stage/prod --head "$BRANCH" --title "Promote to prod" --body "$SUMMARY"
