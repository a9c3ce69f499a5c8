#!/bin/sh
# Promotes a scratch copy of examples/shop, changes the stand-in cluster, and
# shows the gate failing. Usage: demo.sh PATH_TO_RENDERGATE
set -eu

binary=$(cd "$(dirname "$1")" && pwd)/$(basename "$1")
example=$(cd "$(dirname "$0")/../examples/shop" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# The user's own git settings, such as hooks or signing, have no place in a scratch repository.
unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE
export HOME="$scratch" XDG_CONFIG_HOME="$scratch" GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 GIT_PAGER=cat

say() { printf '\n== %s\n' "$*"; }

# expect STATUS ARGUMENTS... runs rendergate, and stops the demo on any other exit status.
expect() {
	wanted=$1
	shift
	printf '$ rendergate %s\n' "$*"
	status=0
	"$binary" "$@" || status=$?
	echo "(exit status $status)"
	if [ "$status" != "$wanted" ]; then
		echo "The demo expected exit status $wanted." >&2
		exit 1
	fi
}

cp -R "$example" "$scratch/shop"
cd "$scratch/shop"
git init --quiet
git config user.name Demo
git config user.email demo@example.com
git add .
git commit --quiet --message 'Add the shop'

where='--out rendered/{app}/{stage} --snapshot snapshots/{stage}'

say 'Promote two apps to dev, staging and prod. Snapshots stand in for the clusters.'
expect 0 promote web/stages/* api/stages/* $where
git log -1 --stat --format='%n%h %s'

say 'A fresh render matches the commit.'
expect 0 verify web/stages/* api/stages/* $where

say 'The platform team raises webReplicas in prod from 2 to 5. No chart or values file changes.'
sed 's/"2"/"5"/' "$example/snapshots/prod/sizing.yaml" >snapshots/prod/sizing.yaml
expect 1 verify web/stages/prod $where

say 'Another promotion takes the change in, and the gate passes again.'
expect 0 promote web/stages/prod $where
expect 0 verify web/stages/prod $where
