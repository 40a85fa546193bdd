# shellcheck shell=bash
# Begins a clean shutdown, late enough for this step to answer.
systemd-run --quiet --on-active=1 --timer-property=AccuracySec=100ms systemctl poweroff
