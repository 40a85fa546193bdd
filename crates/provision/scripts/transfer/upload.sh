# shellcheck shell=bash disable=SC2154
# Puts files at $paths. Each appears only once it is whole and has its one of $digests. Their $source is one of:
#   private  the input, which holds them one after another; they are not cached
#   gzip     the input, which holds them compressed to their $lengths
#   cache    this machine's cache
#   peer     the cache of the machine at $address
# Only the input must have them. A file that another source lacks is left out, and the operator tries the next.
require_claim "$claim"

# Copies $1 bytes of the input, and gives up after $2 seconds.
take() {
  timeout --foreground "${2-0}" dd bs=256K count="$1" iflag=count_bytes,fullblock status=none
}

# Makes $draft from the $1 bytes of the source, or from the cache's file $2.
fill_draft() {
  local left chunk=$((16 << 20))
  case $source in
    private) take "$1" >"$draft" ;;
    gzip) take "$1" | gzip --decompress >"$draft" ;;
    cache) [[ -f $2 && ! -L $2 ]] && { ln -f "$2" "$draft" 2>/dev/null || cp "$2" "$draft"; } ;;
    peer) for ((left = $1; left > 0; left -= chunk)); do take $((left < chunk ? left : chunk)) 30 || return; done >"$draft" ;;
  esac
}

# No fault of the cache may keep a file from being installed.
discard() {
  rm -rf --one-file-system "$@" 2>/dev/null || true
}

# Keeps the files that were used last, up to $cache_limit bytes. On a full disk it keeps only those that are installed,
# which are links and take no room.
trim_cache() {
  local total=0 size links name is_full
  is_full=$(($(stat --file-system --format='%a * %S' "$binary_cache") < least_free))
  while read -rd '' _ size links name; do
    ((total += size, total <= cache_limit && !(is_full && links == 1))) || discard "$binary_cache/$name"
  done < <(find "$binary_cache" -mindepth 1 -maxdepth 1 -printf '%T@ %s %n %f\0' | sort -zrn)
}

if [[ $source == peer ]]; then
  # Bash itself would wait minutes for a firewall that drops the connection.
  # shellcheck disable=SC2016
  timeout 3 bash -c ': <"$0"' "/dev/tcp/$address/$port" || fail "cannot connect to $address:$port"
  exec 0<>"/dev/tcp/$address/$port"
  echo "$token ${digests[*]}" >&0
fi
is_caching=false
# Trimming must not follow a link to somewhere else.
if [[ $source != private && ! -L $binary_cache ]] && install -d -m 755 "$binary_cache" 2>/dev/null; then is_caching=true; fi
[[ $is_caching == false || $source == cache ]] || trim_cache

# OpenSSL uses the processor's own instructions, and is several times as fast.
if has openssl; then digest=(openssl dgst -sha256 -r); else digest=(sha256sum); fi
trap 'rm -f "${draft-}"' EXIT
for index in "${!paths[@]}"; do
  path=${paths[index]} cached=$binary_cache/${digests[index]}
  [[ -d ${path%/*} ]] || mkdir -p "${path%/*}"
  # A power cut leaves a draft behind.
  rm -f "$path".??????
  draft=$(mktemp "$path.XXXXXX")
  if ! fill_draft "${lengths[index]}" "$cached" || [[ $("${digest[@]}" <"$draft") != "${digests[index]} "* ]]; then
    case $source in
      cache)
        discard "$draft" "$cached"
        continue
        ;;
      peer) break ;;
      *) fail "${path##*/} arrived damaged or incomplete" ;;
    esac
  fi
  # The machine's last user may have changed more of a cached file than its content.
  [[ $source != cache ]] || { chown 0:0 "$draft" && touch "$draft"; }
  if [[ $source == private ]]; then chmod 600 "$draft"; else chmod 755 "$draft"; fi
  if [[ $draft -ef $path ]]; then rm "$draft"; else mv "$draft" "$path"; fi
  sync "$path"
  stamp "${path##*/}.file" "${digests[index]}"
  echo "placed=${digests[index]}"
  if [[ $is_caching == true && ! $path -ef $cached ]] && ! ln -fT "$path" "$cached" 2>/dev/null; then
    { cp -T --remove-destination "$path" "$cached.part" && mv -T "$cached.part" "$cached"; } 2>/dev/null || discard "$cached.part"
  fi
done
[[ $is_caching == false || $source == cache ]] || trim_cache
report_cache
