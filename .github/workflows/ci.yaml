name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
    - uses: actions/checkout@v5
    - uses: actions/setup-go@v6
      with:
        go-version: "1.26"
        cache-dependency-path: |
          go.sum
          tools/go.sum
    - uses: actions/cache@v4
      with:
        path: .tools
        key: tools-${{ runner.os }}-${{ runner.arch }}-${{ hashFiles('tools/go.mod', 'scripts/install-tools.sh') }}
    - run: .ci/run

  image:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
    - uses: actions/checkout@v5
    - run: make image
    - run: >-
        docker run --rm --volume "$PWD/examples/shop:/shop:ro" --workdir /shop rendergate:dev
        render web/stages/prod --snapshot snapshots/prod

  action:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
    - uses: actions/checkout@v5
    - uses: ./
      with:
        stages: examples/shop/*/stages/prod
        snapshot: examples/shop/snapshots/prod
        branch: rendered
        out: "{app}"
