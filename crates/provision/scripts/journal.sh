# shellcheck shell=bash disable=SC2154
# Prints what the units that match $units logged after $cursor, or else their last $lines entries. Then the next cursor.
if [[ -n $cursor ]]; then from=--after-cursor=$cursor; else from=--lines=$lines; fi
journalctl --quiet --no-pager --all --output=short-iso --show-cursor --unit="$units" "$from" |
  sed -E 's/\x1b\[[0-9;?!]*[a-zA-Z]//g' # a console's colours
