# shellcheck shell=bash disable=SC2154
# Keeps its input, $size bytes in the format $format, as the image $sha256. It appears only once it is whole and sound.
open_root
image=$root/images/$sha256.$format
exec 8>>"$root/images/lock"
flock 8
# Another VM's step has sent it meanwhile.
[[ ! -e $image ]] || exit 0

draft=$root/images/draft
trap 'rm -f "$draft"' EXIT
rm -f "$draft"
require_space "$size" "the image"
dd of="$draft" bs=256K count="$size" iflag=count_bytes,fullblock status=none
[[ $(sha256_of "$draft") == "$sha256" ]] || fail "it arrived damaged or incomplete"
if [[ $format == qcow2 ]]; then
  # 3 means that space is wasted, which does no harm. The finding is kept, so that the file is not sent again and again.
  finding=$(qemu-img check -q -f qcow2 "$draft" 2>&1) || (($? == 3)) || {
    head -n 1 <<<"$finding" >"$root/images/$sha256.damaged"
    refuse_damaged "$sha256"
  }
fi
chmod 444 "$draft"
sync "$draft"
mv "$draft" "$image"
touch "$root/images/checked/$sha256"
