#!/bin/bash
# Checks both ways to install: the release archive, and `cargo install` of this repository's last commit. Each binary
# runs the demo and purges it, with no route out, and with the checkout and Cargo's copy of it hidden. With `release`,
# the archive is built in the profile `dist`, as by `make dist`.
#
# Usage: scripts/test-install.sh [release|dev] [archive|cargo]...     (default: release, and both)
set -euo pipefail
checkout=$(realpath "$(dirname "$0")/..")

fail() {
    echo "error: $*" >&2
    exit 1
}

# Runs as root, in network and mount namespaces of its own.
demo() {
    skerry=$1
    shift
    cd "$(dirname "$skerry")"
    for source in "$@"; do
        [ ! -d "$source" ] || mount -t tmpfs -o ro hidden "$source"
    done
    trap '"$skerry" down --purge --force' EXIT
    "$skerry" demo | tee summary
    grep -q '^A pod on .* heard: Hello' summary || fail "no pod answered another"
    ! grep -q 'Not ready' summary || fail "something is not ready"
    "$skerry" down --purge
    trap - EXIT
    [ ! -e "$SKERRY_HOME" ] || fail "the purge left $SKERRY_HOME"
}

from_archive() {
    local archive tree helm image packed=${profile/release/dist}
    cargo build --locked --profile "$packed"
    archive=$(scripts/dist.sh "$target/${packed/dev/debug}/skerry" "$work/dist")
    (cd "$work/dist" && sha256sum --check --quiet "$archive.sha256")
    tar -C "$work" -xzf "$archive"
    tree=$work/$(basename "$archive" .tar.gz)
    skerry=$tree/skerry

    bash -n "$tree/completions/skerry.bash"
    "$skerry" validate --strict "$tree/examples"
    helm=$("$skerry" fetch -o json | sed -n 's|.*"path": "\(.*/helm\)".*|\1|p')
    image=$("$helm" template "$tree/charts/skerry" --set clusters.enabled=true | sed -n 's/^ *image: \(".*"\)$/\1/p' | sort -u)
    [[ -n $image && $(tar -xOf "$tree/skerry-image.tar" index.json) == *"$image"* ]] ||
        fail "the archive lacks the chart's image $image"
}

from_cargo() {
    # The checkout's target folder keeps the dependencies. Skerry's own crates must go, before and after: Cargo takes
    # any build of them for that of the commit, and this one for the checkout's.
    cargo clean --locked --workspace --profile "$profile"
    cargo install --locked --git "file://$checkout" --profile "$profile" --target-dir "$target" --root "$work/cargo"
    cargo clean --locked --workspace --profile "$profile"
    skerry=$work/cargo/bin/skerry
}

if [ "${1:-}" = --demo ]; then
    demo "${@:2}"
    exit
fi

profile=${1:-release}
ways=("${@:2}")
[ ${#ways[@]} -gt 0 ] || ways=(archive cargo)
[[ "$profile ${ways[*]}" =~ ^(release|dev)(\ (archive|cargo))+$ ]] || { echo "usage: $0 [release|dev] [archive|cargo]..." >&2 && exit 2; }
cd "$checkout"
target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
work=$(mktemp -d /var/tmp/skerry-install.XXXXXX)
trap 'rm -rf "$work"' EXIT
export SKERRY_HOME=$work/home

for way in "${ways[@]}"; do
    case $way in
    archive) from_archive ;;
    cargo) from_cargo ;;
    esac
    scripts/as-root.sh "to build the sandbox's image, whose files belong to many users" "$skerry" fetch
    scripts/offline.sh unshare --mount scripts/test-install.sh --demo "$skerry" "$target" "$checkout" "${CARGO_HOME:-$HOME/.cargo}/git"
    echo "$way: passed"
done
