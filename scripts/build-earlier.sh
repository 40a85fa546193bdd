#!/bin/bash
# Builds the debug binary of an earlier commit as FOLDER/skerry, unless that is there.
#
# Usage: scripts/build-earlier.sh COMMIT FOLDER
set -euo pipefail
[ $# = 2 ] || { echo "usage: $0 COMMIT FOLDER" >&2 && exit 2; }
commit=$1
folder=$(realpath -m "$2")
[ ! -x "$folder/skerry" ] || exit 0
cd "$(dirname "$0")/.."

if ! git cat-file -e "$commit^{commit}" 2>/dev/null; then
    echo "error: this checkout lacks the commit $commit; in a shallow clone, run 'git fetch --unshallow'" >&2
    exit 1
fi
mkdir -p "$folder"
work=$(mktemp -d "$folder/partial.XXXXXX")
trap 'rm -rf "$work"' EXIT
git archive "$commit" | tar -x -C "$work"
# In the checkout's target folder, Cargo would take the crates of one commit for those of the other.
CARGO_INCREMENTAL=0 cargo build --locked --manifest-path "$work/Cargo.toml" --target-dir "$work/target"
mv "$work/target/debug/skerry" "$folder/skerry"
