#!/bin/sh
# Puts a release's program for this GitHub runner at PATH, for the Action. Where there
# is none to be had, it succeeds and writes nothing, and the Action then builds one.
# Usage: download-release.sh OWNER/REPOSITORY REF PATH
set -eu
repository=$1 tag=$2 path=$3

# A branch, a commit or a tag that moves, such as v1, has no release of its own.
case $tag in
v[0-9]*.[0-9]*.[0-9]*) ;;
*) exit 0 ;;
esac
case $RUNNER_OS/$RUNNER_ARCH in
Linux/X64) platform=linux_amd64 ;;
Linux/ARM64) platform=linux_arm64 ;;
macOS/X64) platform=darwin_amd64 ;;
macOS/ARM64) platform=darwin_arm64 ;;
*) exit 0 ;;
esac

release=$GITHUB_SERVER_URL/$repository/releases/download/$tag
archive=rendergate_${tag}_$platform.tar.gz
staging=$(mktemp -d "$RUNNER_TEMP/rendergate-download.XXXXXX")
trap 'rm -rf "$staging"' EXIT

for file in checksums.txt "$archive"; do
	if ! curl --fail --silent --show-error --location --retry 3 --max-time 300 --output "$staging/$file" "$release/$file"; then
		echo "Cannot download $release/$file, so rendergate is built from its source."
		exit 0
	fi
done

actual=$(sha256sum <"$staging/$archive" 2>/dev/null || shasum -a 256 <"$staging/$archive")
if ! grep -qxF "${actual%% *}  $archive" "$staging/checksums.txt"; then
	echo "$release/$archive does not match the release's checksums.txt, so it was not run. Run the job again, or pin the Action to a commit, which builds it." >&2
	exit 1
fi

tar -xzf "$staging/$archive" -C "$staging" rendergate
mkdir -p "$(dirname "$path")"
mv "$staging/rendergate" "$path"
echo "Using rendergate $tag from its release."
