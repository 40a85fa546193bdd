#!/bin/bash
# Answers one line, the token in the file $1 and some SHA-256 digests, with those files of the folder $2.
set -euo pipefail
read -r -t 10 -n 4096 token digests
[[ $token == "$(<"$1")" && $digests =~ ^[0-9a-f]{64}(\ [0-9a-f]{64})*$ ]]
cd "$2"
# shellcheck disable=SC2086
exec cat $digests
