# shellcheck shell=bash disable=SC2154
# Restarts the kubelet as it is. Its pods run on.
require_claim "$claim"

systemctl restart skerry-kubelet.service
