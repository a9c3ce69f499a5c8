# Verifies every stage in four jobs, then merges their reports into one verdict.
name: Verify the fleet

on:
  schedule:
  - cron: "43 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  verify:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [0, 1, 2, 3]
    steps:
    - uses: actions/checkout@v5
    - uses: rendergate/rendergate@main
      with:
        command: verify
        stages: "**"
        shard: ${{ matrix.shard }}/${{ strategy.job-total }}
        branch: stage/{stage}
        out: "{app}"
        recorded-source: true
        kubeconfig: ${{ secrets.KUBECONFIG }}
        context: "{stage}"
        report-file: ${{ runner.temp }}/shard-${{ matrix.shard }}.json
    - uses: actions/upload-artifact@v4
      if: ${{ !cancelled() }}
      with:
        name: shard-${{ matrix.shard }}
        path: ${{ runner.temp }}/shard-${{ matrix.shard }}.json

  report:
    needs: verify
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
    - uses: actions/download-artifact@v4
      with:
        pattern: shard-*
        merge-multiple: true
        path: reports
    # This fails if a stage differs or failed, and if a shard's report is missing.
    - uses: rendergate/rendergate@main
      with:
        command: report
        files: reports/*.json
