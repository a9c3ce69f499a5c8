#!/bin/sh
# Builds a release's archives and their checksums. docs/development.md lists the variables.
set -eu
cd "$(dirname "$0")/.."

ALL_TARGETS='linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64'
: "${TARGETS:=$ALL_TARGETS}"
: "${VERSION:=$(git describe --tags --always --dirty 2>/dev/null || echo dev)}"
: "${DIST:=dist}"

fail() {
	echo "build-archives: $*" >&2
	exit 1
}

case $VERSION in
*[!A-Za-z0-9.+-]*) fail "the version $VERSION cannot be part of a file name; set VERSION to one such as v1.2.3" ;;
esac
for target in $TARGETS; do
	case " $ALL_TARGETS " in
	*" $target "*) ;;
	*) fail "$target is not a target; choose TARGETS from $ALL_TARGETS" ;;
	esac
	[ "${target%/*}" != windows ] || command -v zip >/dev/null || fail "$target needs zip; install it, or set TARGETS"
done

staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT
trap 'exit 2' INT TERM
mkdir "$staging/archives" "$staging/files"
cp LICENSE README.md "$staging/files"

for target in $TARGETS; do
	echo "Building $target"
	os=${target%/*}
	arch=${target#*/}
	archive=$staging/archives/rendergate_${VERSION}_${os}_$arch
	program=rendergate
	[ "$os" != windows ] || program=rendergate.exe
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath -ldflags="-s -w -X main.version=$VERSION" -o "$staging/files/$program" ./cmd/rendergate
	if [ "$os" = windows ]; then
		(cd "$staging/files" && zip -q "$archive.zip" "$program" LICENSE README.md)
	else
		tar -czf "$archive.tar.gz" -C "$staging/files" "$program" LICENSE README.md
	fi
done

sha256() { if command -v sha256sum >/dev/null; then sha256sum "$@"; else shasum -a 256 "$@"; fi; }
(cd "$staging/archives" && sha256 rendergate_* >checksums.txt)

# Earlier archives go, so that the checksums cover all that is there.
mkdir -p "$DIST"
rm -f "$DIST"/rendergate_*.tar.gz "$DIST"/rendergate_*.zip
mv "$staging"/archives/* "$DIST"
echo "The archives and checksums.txt are in $DIST."
