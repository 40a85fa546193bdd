# shellcheck shell=bash disable=SC2154
# Gives the kernel these $settings, each NAME=VALUE, now and at every boot.
require_claim "$claim"
stamp sysctls pending
set_sysctls "${settings[@]}"
stamp sysctls "$fingerprint"
