# Each night, asks whether the cluster has changed what the promoted source renders to.
name: Verify dev

on:
  schedule:
  - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  verify:
    runs-on: ubuntu-latest
    steps:
    - uses: actions/checkout@v5
    - uses: rendergate/rendergate@main
      with:
        command: verify
        stages: "*/stages/dev"
        branch: stage/{stage}
        out: "{app}"
        # A stage may lag behind main, so render the commit that was promoted.
        recorded-source: true
        kubeconfig: ${{ secrets.KUBECONFIG }}
        context: "{stage}"
