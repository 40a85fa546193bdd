#!/bin/bash
# Installs the Debian or Ubuntu packages that are missing for a job. Starts no daemon, and changes nothing when all are
# there. Rust itself is not installed.
#
# Usage: scripts/setup.sh [build|demo|test|lint|test-full]...     (default: test)
set -euo pipefail

build=(ca-certificates gcc libc6-dev make)
sandbox=(debian-archive-keyring debootstrap iproute2 mount nftables util-linux)
tests=(chromium chromium-driver curl openssh-client prometheus shellcheck python3-numpy)
lint=(python3-yaml shellcheck)
full=(apache2-utils docker-registry e2fsprogs fdisk git ipmitool openipmi python3-venv qemu-utils skopeo tinyproxy-bin)

wanted=("${build[@]}")
for job in "${@:-test}"; do
    case $job in
    build) ;;
    demo) wanted+=("${sandbox[@]}") ;;
    test) wanted+=("${sandbox[@]}" "${tests[@]}") ;;
    test-full) wanted+=("${sandbox[@]}" "${tests[@]}" "${full[@]}") ;;
    lint) wanted+=("${lint[@]}") ;;
    *) echo "usage: $0 [build|demo|test|lint|test-full]..." >&2 && exit 2 ;;
    esac
done

if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu, so nothing is installed. Skerry needs your system's equivalents of: ${wanted[*]}" >&2
    exit 0
fi

missing=()
for package in "${wanted[@]}"; do
    dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
        missing+=("$package")
done
[ ${#missing[@]} -gt 0 ] || exit 0
[ "$(id -u)" = 0 ] || exec "$(dirname "$0")/as-root.sh" "to install ${missing[*]}" "$0" "$@"

# Packages ask this program before they start their daemons, and 101 means no.
policy=/usr/sbin/policy-rc.d
if [ ! -e $policy ]; then
    trap 'rm -f $policy' EXIT
    printf '#!/bin/sh\nexit 101\n' >$policy
    chmod 755 $policy
fi

echo "Installing ${missing[*]}" >&2
export DEBIAN_FRONTEND=noninteractive
apt-get update -qq || echo "Some package lists could not be updated; trying with the rest." >&2
apt-get install -qq --no-install-recommends -o DPkg::Lock::Timeout=300 "${missing[@]}"

# Nor should their daemons start at the next boot.
if command -v systemctl >/dev/null; then
    dpkg-query --listfiles "${missing[@]}" | sed -En 's,.*/systemd/system/([^/@]+\.(service|socket|timer))$,\1,p' |
        xargs --no-run-if-empty systemctl --quiet disable
fi
