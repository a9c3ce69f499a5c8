#!/bin/sh
# Builds the image with the first of docker, podman and buildah that works.
# docs/image.md lists the variables.
set -eu
cd "$(dirname "$0")/.."

if [ -z "${ENGINE:-}" ]; then
	for candidate in docker podman buildah; do
		# A docker client with no daemon behind it fails here.
		if "$candidate" info >/dev/null 2>&1; then
			ENGINE=$candidate
			break
		fi
	done
fi
if [ -z "${ENGINE:-}" ]; then
	echo 'No working docker, podman or buildah was found. Install or start one, or name it in ENGINE.' >&2
	exit 1
fi

# Older buildah and podman leave BUILDPLATFORM unset, and would then emulate the builder.
host=
case $ENGINE in
*buildah* | *podman*) host=linux/$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/') ;;
esac

version=${VERSION:-$(git describe --tags --always --dirty 2>/dev/null || true)}
exec $ENGINE build --tag "${IMAGE:-rendergate:dev}" --build-arg "VERSION=$version" \
	${PLATFORM:+--platform "$PLATFORM" ${host:+--build-arg "BUILDPLATFORM=$host"}} \
	${BUILDER:+--build-arg "BUILDER=$BUILDER"} ${IMAGE_ARGS:-} .
