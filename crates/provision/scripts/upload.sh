# shellcheck shell=bash disable=SC2154
# Cuts its input into the files $paths, by their $sizes. Each appears only once it is whole and has its one of $digests.
require_claim "$claim"

# OpenSSL uses the processor's own instructions, and is several times as fast.
if has openssl; then digest=(openssl dgst -sha256 -r); else digest=(sha256sum); fi
trap 'rm -f "${draft-}"' EXIT
for index in "${!paths[@]}"; do
  path=${paths[index]}
  mkdir -p "${path%/*}"
  # A power cut leaves a draft behind.
  rm -f "$path".??????
  draft=$(mktemp "$path.XXXXXX")
  dd of="$draft" bs=256K count="${sizes[index]}" iflag=count_bytes,fullblock status=none
  found=$("${digest[@]}" <"$draft")
  [[ ${found%% *} == "${digests[index]}" ]] || fail "${path##*/} arrived damaged or incomplete"
  chmod "$mode" "$draft"
  mv "$draft" "$path"
  sync "$path"
  stamp "${path##*/}.file" "${digests[index]}"
done
