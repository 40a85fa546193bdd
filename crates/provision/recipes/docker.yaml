format: 1
summary: Docker Engine, for the slice's accounts and apart from the runtime of Kubernetes
version: 29.9.3
checked:
  how: read
  against: https://github.com/docker/docs/blob/135870fc131a12d677a5a73d2a4695b5f5ebb73b/content/manuals/engine/install/binaries.md
  unconfirmed: >-
    The flags at this very release: they come from other pages on dockerd. The interfaces and rules that it cleans.
perAccount: true
deadline: 10m
# Static programs, since Docker's packages would replace the containerd that a node runs on, and outlive the lease.
script: |
  if ! getent group docker >/dev/null; then
    touch made-group
    groupadd --system docker
  fi
  for user in "${users[@]}"; do usermod --append --groups docker "$user"; done
  if has dockerd; then
    echo "the machine has a Docker of its own, which stays"
    exit 0
  fi
  [[ $(cat installed 2>/dev/null) != "$version" ]] || exit 0

  has iptables || install_packages iptables
  fetch "https://download.docker.com/linux/static/stable/$(uname -m)/docker-$version.tgz" docker.tar.gz
  touch installed
  tar -x -f docker.tar.gz -C /opt/skerry --no-same-owner
  rm docker.tar.gz
  ln -sf /opt/skerry/docker/docker "$bin/docker"
  link_program docker
  flags=("--data-root=$state/docker")
  # Dropping forwarded packets would cut off pods. The flag came with release 28.
  ((${version%%.*} < 28)) || flags+=(--ip-forward-no-drop)
  # From 29, it would keep images in the machine's own containerd if that runs, where they would outlive the lease.
  ((${version%%.*} < 29)) || flags+=(--feature=containerd-snapshotter=false)
  cat >/etc/systemd/system/docker.service <<END
  [Unit]
  Description=Docker Engine, from Skerry's catalogue
  Wants=network-online.target
  After=network-online.target

  [Service]
  Type=notify
  Environment=PATH=/opt/skerry/docker:/usr/sbin:/usr/bin:/sbin:/bin
  ExecStart=/opt/skerry/docker/dockerd ${flags[*]}
  Restart=always
  Delegate=yes
  KillMode=process
  TasksMax=infinity

  [Install]
  WantedBy=multi-user.target
  END
  systemctl daemon-reload
  systemctl enable --quiet docker.service
  systemctl restart docker.service || fail "$(journalctl --unit=docker --lines=20 --output=cat)"
  echo "$version" >installed
ready: |
  docker version
clean: |
  if [[ -e installed ]]; then
    docker ps --quiet --all | xargs -r docker rm --force || true
    docker network prune --force || true
    systemctl disable --now docker.service || true
    rm -f /etc/systemd/system/docker.service "$bin/docker"
    systemctl daemon-reload
    find /usr/local/bin -name docker -lname "$bin/*" -delete
    remove_links docker0
    remove_rules 'DOCKER|docker0'
    rm -rf --one-file-system /opt/skerry/docker "$state/docker"
  fi
  if [[ -e made-group ]]; then groupdel docker || true; fi
