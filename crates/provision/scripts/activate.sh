# shellcheck shell=bash disable=SC2154
# Unpacks the files of some services from its input, and restarts those services.
require_claim "$claim"

# Should one not start, it is no longer as its stamp says.
for service in "${services[@]}"; do stamp "$service" pending; done
tar -x -C / --no-same-owner --touch
units=("${services[@]/#/skerry-}")
# A reload is slow, and only needed for units that systemd has read before. With --root, enabling does none.
systemctl --root=/ enable --quiet "${units[@]}"
[[ -z $(systemctl list-units --all --no-legend "${units[@]/%/.service}") ]] || systemctl daemon-reload
systemctl restart "${units[@]}" 2>/dev/null || true
for index in "${!units[@]}"; do
  if ! systemctl is-active --quiet "${units[index]}"; then
    journalctl --quiet --no-pager --output=cat --lines=12 --unit="${units[index]}" >&2
    fail "${units[index]}.service did not start"
  fi
  stamp "${services[index]}" "${fingerprints[index]}"
done
