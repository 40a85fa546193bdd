# shellcheck shell=bash disable=SC2154
# Installs what a node needs from the machine's own package manager, if it is absent.
require_claim "$claim"

keep_proxy "$proxy"

missing=()
has tar || missing+=(tar)
has iptables || missing+=(iptables)
[[ $needs_nftables == false ]] || has nft || missing+=(nftables)
[[ $needs_keepalived == false ]] || has keepalived || missing+=(keepalived)
# Asks for the version $2 of the package $1, unless that is installed. Its revision may be left out.
want() {
  local installed
  installed=$(dpkg-query --show --showformat='${Version}' "$1" 2>/dev/null || rpm -q --qf '%{VERSION}-%{RELEASE}' "$1" 2>/dev/null) || true
  [[ $installed == "$2" || $installed == "$2"[!0-9]* ]] && return
  if has apt-get; then missing+=(--allow-downgrades "$1=$2*"); else missing+=("$1-$2*"); fi
}
[[ -z $cri_tools_version ]] || want cri-tools "$cri_tools_version"
had_containerd=$(command -v containerd) || true
if [[ -n $containerd_version ]]; then
  # Docker's repository has another name for it.
  if { apt-cache show containerd.io || dnf -q info containerd.io; } &>/dev/null; then suffix=.io; else suffix=; fi
  want "containerd$suffix" "$containerd_version"
elif ! has containerd; then
  if has dnf && ! dnf -q info containerd &>/dev/null; then
    dnf -q info containerd.io &>/dev/null || fail "no repository here has containerd; add Docker's, or install it yourself"
    missing+=(containerd.io)
  else
    missing+=(containerd)
  fi
elif ! has runc; then
  missing+=(runc)
fi
((${#missing[@]} == 0)) || install_packages "${missing[@]}"
# The package starts an instance of its own, which nothing uses.
[[ -n $had_containerd || ${missing[*]} != *containerd* ]] || systemctl disable --quiet --now containerd.service

read -r _ _ found _ < <(containerd --version)
printf '%s\n' "$oldest_containerd" "${found#v}" | sort --check=quiet --version-sort ||
  fail "it has containerd ${found#v}, and this Kubernetes needs $oldest_containerd; install a later one"
