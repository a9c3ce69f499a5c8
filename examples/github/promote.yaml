# On each merge, renders every dev stage and pushes it to the branch stage/dev.
name: Promote to dev

on:
  push:
    branches: [main]

permissions:
  contents: write

# One at a time, so that an older merge never lands on top of a newer one.
concurrency: promote-dev

jobs:
  promote:
    runs-on: ubuntu-latest
    steps:
    - uses: actions/checkout@v5
    - uses: rendergate/rendergate@main
      id: promote
      with:
        stages: "*/stages/dev"
        branch: stage/{stage}
        out: "{app}"
        push: true
        kubeconfig: ${{ secrets.KUBECONFIG }}
        context: "{stage}"
    - if: steps.promote.outputs.changed == 'true'
      env:
        COMMIT: ${{ steps.promote.outputs.commit }}
      run: echo "stage/dev is now at $COMMIT"
