#!/bin/sh
# Prints the nearest Go package above each file that has uncommitted changes.
set -eu
cd "$(dirname "$0")/.."

{ git diff --name-only HEAD; git ls-files --others --exclude-standard; } | while read -r path; do
	dir=$(dirname "${path%%/testdata/*}/.")
	until [ "$dir" = . ] || ls "$dir"/*.go >/dev/null 2>&1; do dir=$(dirname "$dir"); done
	[ "$dir" = . ] || echo "./$dir"
done | sort -u
