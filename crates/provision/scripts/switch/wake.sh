# shellcheck shell=bash disable=SC2154
# Broadcasts the magic packet for $mac on the subnet of $address.
read -r _ word link _ < <(ip route get "$address")
[[ $word == dev ]] || fail "$address is on none of its subnets"
packet='\xff\xff\xff\xff\xff\xff'
for _ in {1..16}; do packet+="\\x${mac//:/\\x}"; done

# Bash cannot send to a broadcast address, so for a moment the sleeper's own address leads to every machine.
ip neighbour replace "$address" lladdr ff:ff:ff:ff:ff:ff dev "$link" nud reachable
trap 'ip neighbour delete "$address" dev "$link"' EXIT
for _ in 1 2 3; do
  printf %b "$packet" | dd bs=102 count=1 iflag=fullblock status=none >"/dev/udp/$address/9"
done
