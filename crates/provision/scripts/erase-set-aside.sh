# shellcheck shell=bash disable=SC2154
# Erases the volumes that a release has left in $set_aside, and on a machine that is free, the folders above them.
rm -rf --one-file-system "$set_aside"
[[ -e $claim_file ]] || erase "$state"
