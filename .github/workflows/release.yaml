name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+", "v[0-9]+.[0-9]+.[0-9]+-*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/ci.yaml

  archives:
    needs: test
    runs-on: ubuntu-latest
    timeout-minutes: 45
    permissions:
      contents: write
    steps:
    - uses: actions/checkout@v5
      with:
        persist-credentials: false
    - uses: actions/setup-go@v6
      with:
        go-version: "1.26"
        cache: false
    - run: VERSION=$GITHUB_REF_NAME make dist
    - name: Publish the release
      env:
        GH_TOKEN: ${{ github.token }}
        PRERELEASE: ${{ contains(github.ref_name, '-') }}
      run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes --prerelease="$PRERELEASE" dist/*

  image:
    needs: test
    runs-on: ubuntu-latest
    timeout-minutes: 45
    permissions:
      contents: read
      packages: write
    steps:
    - uses: actions/checkout@v5
      with:
        persist-credentials: false
    - name: Log in to the registry
      env:
        TOKEN: ${{ github.token }}
      run: docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
    # Docker's default builder cannot push two platforms under one tag.
    - run: docker buildx create --use
    - name: Publish the image
      env:
        ENGINE: docker buildx
        PLATFORM: linux/amd64,linux/arm64
        IMAGE_ARGS: --push
      # An image's name must be in lower case.
      run: VERSION=$GITHUB_REF_NAME IMAGE=ghcr.io/${GITHUB_REPOSITORY,,}:$GITHUB_REF_NAME make image
