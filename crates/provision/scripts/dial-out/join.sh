# shellcheck shell=bash disable=SC2154
# Joins this machine to a management cluster. Nothing runs before the last line, so half a download does nothing, and
# nothing stays on a machine that is refused.

fail() {
  echo "error: $*" >&2
  exit 1
}

# Prints the values of sshd's setting $1.
sshd_setting() {
  sed -n "s/^$1 //p" <<<"$sshd"
}

read_sshd() {
  local file
  # An sshd that starts on demand has yet to make this, and checks for it.
  [[ -d /run/sshd ]] || mkdir -m 755 /run/sshd
  sshd=$(sshd -T) || fail "sshd cannot read its configuration; run sshd -T"
  read -r ssh_port < <(sshd_setting port)
  [[ $login != root || $(sshd_setting permitrootlogin) != @(no|forced-commands-only) ]] ||
    fail "sshd does not let root in; ask for an invitation with --user, naming a login with passwordless sudo"
  host_key=
  while read -r file && [[ $host_key != ssh-ed25519* ]]; do
    [[ ! -f $file ]] || host_key=$(ssh-keygen -y -f "$file" </dev/null | cut -d ' ' -f 1,2)
  done < <(sshd_setting hostkey)
  [[ -n $host_key ]] || fail "sshd has no host key; run ssh-keygen -A"
}

# The machine's address is the one on its way out. Its router's MAC address tells its network from others like it.
read_network() {
  local router='' link='' mac=''
  read -r router link < <(ip -4 route show default | sed -nE 's/.* via ([^ ]+) dev ([^ ]+).*/\1 \2/p') || true
  read -r _ _ _ address _ < <(ip -o -4 address show ${link:+dev "$link"} scope global) ||
    fail "this machine has no IPv4 address for cluster traffic; give it one"
  [[ -z $router ]] || mac=$(ip -4 neighbour show to "$router" dev "$link" | sed -nE 's/.*lladdr ([^ ]+).*/\1/p')
  network=${mac:+router-${mac//:/}}
  # Without a router to go by, it is taken to be alone.
  network=${network:-machine-$(</etc/machine-id)}
}

write_unit() {
  cat >"/etc/systemd/system/$unit" <<END
[Unit]
Description=Link to the management cluster (Skerry)
After=network.target
StartLimitIntervalSec=0

[Service]
ExecStart=$programs$loader --library-path $programs/lib $programs/skerry dialer run
# systemd opens the credential, so the dialer needs no rights of its own.
StandardInput=file:$settings/link.v1.json
StandardOutput=journal
DynamicUser=yes
Environment=MALLOC_ARENA_MAX=1
OOMScoreAdjust=-900
Restart=always
RestartSec=10

[Install]
WantedBy=multi-user.target
END
}

join() {
  set -euo pipefail
  umask 022
  cd /
  export LC_ALL=C PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
  [[ -d /run/systemd/system ]] || fail "this machine does not run systemd, which Skerry needs"
  for tool in sshd:openssh-server ip:iproute2 tar:tar runuser:util-linux; do
    command -v "${tool%:*}" >/dev/null || fail "${tool%:*} is missing; install ${tool#*:}"
  done
  home=$(getent passwd "$login" | cut -d : -f 6) || fail "there is no login $login here; ask for an invitation with another --user"
  [[ $login == root ]] || runuser -u "$login" -- sudo -n true </dev/null || fail "$login needs passwordless sudo"
  read_sshd

  echo "Downloading Skerry from $gateway" >&2
  draft=$programs.new
  trap 'rm -rf "$draft"' EXIT
  rm -rf "$draft"
  mkdir -p "$draft"
  # The pin alone says whom to believe, and holds in spite of --insecure.
  echo "Authorization: Bearer $invitation" |
    curl -fsS --insecure --pinnedpubkey "$pin" -H @- "https://$gateway/program" | tar -xm --no-same-owner -C "$draft"
  skerry=("$draft$loader" --library-path "$draft/lib" "$draft/skerry")
  "${skerry[@]}" --version &>/dev/null </dev/null ||
    fail "the management cluster's build of Skerry does not run here; both must have one architecture"

  read_network
  link=$(echo "$invitation" | "${skerry[@]}" dialer join --gateway "$gateway" --pin "$pin" --address "${address%/*}" \
    --network "$network" --ssh-port "$ssh_port" --host-key "$host_key")
  install -d -m 700 "$settings"
  (umask 077 && echo "$link" >"$settings/link.v1.json")
  echo "$key" | runuser -u "$login" -- env HOME="$home" sh -c "$authorize" >/dev/null
  rm -rf "$programs"
  mv "$draft" "$programs"
  write_unit
  # The invitation is spent, so a power cut must not lose the credential.
  sync "$settings/link.v1.json" "/etc/systemd/system/$unit" "$programs/skerry"
  systemctl daemon-reload
  systemctl enable --quiet "$unit"
  systemctl restart "$unit"
}

# sudo drops the environment, and would log what is passed as arguments.
join_as_root() {
  if [[ $EUID == 0 ]]; then
    join
    return
  fi
  command -v sudo >/dev/null || fail "run this as root"
  {
    declare -p gateway pin invitation login key loader authorize unit programs settings
    declare -p https_proxy HTTPS_PROXY no_proxy NO_PROXY 2>/dev/null
    declare -f
    echo join
  } | sudo bash
}

join_as_root
