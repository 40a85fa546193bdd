#!/bin/sh
# Changes the sandbox's network. The first argument names one of these functions, and the rest are its own.
set -eu

# Runs `ip` in the network namespace of the process $1.
ip_in() {
    pid=$1
    shift
    nsenter --target "$pid" --net ip "$@"
}

create_bridge() {
    ip_in "$1" link add bridge0 up type bridge
}

# Deleting one end of a veth pair takes the other end with it, and its addresses and routes.
unplug() {
    switch=$1 port=$2
    if ip_in "$switch" link show dev "$port" >/dev/null 2>&1; then
        # The kernel may be quicker, if the other end's namespace has just ended.
        ip_in "$switch" link delete dev "$port" || ! ip_in "$switch" link show dev "$port"
    fi
}

connect() {
    switch=$1 link=$2 address=$3 mac=$4
    unplug "$switch" machine
    ip link add name "$link" address "$mac" type veth peer name machine netns "$switch"
    ip_in "$switch" link set dev machine master bridge0 up
    ip link set dev "$link" up
    ip address add "$address" dev "$link"
}

plug() {
    switch=$1 port=$2 host=$3 address=$4 mac=$5 bridge=$6
    ip_in "$switch" link add name "$port" master "$bridge" up type veth peer name eth0 address "$mac" netns "$host"
    ip_in "$host" -batch - <<END
link set dev lo up
link set dev eth0 up
address add $address dev eth0
END
}

route_host() {
    host=$1 gateway=$2
    if [ -n "$gateway" ]; then
        ip_in "$host" route replace default via "$gateway"
    else
        ip_in "$host" route flush exact 0.0.0.0/0
    fi
}

# Makes the switch a router between bridge1, inside, and bridge0. Nothing comes in but replies.
start_nat() {
    switch=$1 outside=$2 machine=$3 inside=$4 mac=$5
    if ip_in "$switch" link show dev bridge1 >/dev/null 2>&1; then return; fi
    nsenter --target "$switch" --net nft -f - <<END
table ip router {
    chain forward {
        type filter hook forward priority filter
        iifname "bridge0" oifname "bridge1" ct state != { established, related } drop
    }
    chain postrouting {
        type nat hook postrouting priority srcnat
        iifname "bridge1" oifname "bridge0" masquerade
    }
}
END
    # Both are settings of the switch's own namespace. What it only bridges is none of the router's business.
    nsenter --target "$switch" --net sh -ec 'cd /proc/sys/net
        echo 1 >ipv4/ip_forward
        if [ -e bridge/bridge-nf-call-iptables ]; then echo 0 >bridge/bridge-nf-call-iptables; fi'
    ip_in "$switch" -batch - <<END
link set dev bridge0 address $mac
address replace $outside/24 dev bridge0
route replace default via $machine
link add bridge1 address 06${mac#02} up type bridge
address add $inside/24 dev bridge1
END
}

cut_uplink() {
    nsenter --target "$1" --net nft 'table ip cut { chain forward { type filter hook forward priority -10; policy drop; }; }'
}

restore_uplink() {
    nsenter --target "$1" --net nft 'add table ip cut; delete table ip cut'
}

# Moves the NAT to whichever of two addresses it does not have. The kernel forgets what it had masqueraded.
renumber_nat() {
    switch=$1 next=$2 other=$3 machine=$4
    if ip_in "$switch" -4 address show dev bridge0 | grep -qF " $next/"; then next=$other; fi
    ip_in "$switch" -4 address flush dev bridge0
    ip_in "$switch" address add "$next/24" dev bridge0
    ip_in "$switch" route replace default via "$machine"
}

# Lets the hosts out, under this machine's address, and lets nothing in but replies.
open_route_out() {
    link=$1 subnet=$2
    nft -f - <<END
add table ip $link
flush table ip $link
table ip $link {
    chain forward {
        type filter hook forward priority filter
        iifname "$link" tcp flags syn tcp option maxseg size set rt mtu
        oifname "$link" ct state != { established, related } drop
    }
    chain postrouting {
        type nat hook postrouting priority srcnat
        ip saddr $subnet oifname != "$link" masquerade
    }
}
END
    echo 1 >"/proc/sys/net/ipv4/conf/$link/forwarding"
    # Replies are forwarded only if the interface that they arrive on allows it. An empty table records each interface
    # on which we allowed it: like the setting, that record is shared by all homes and lost at a reboot.
    for uplink in $(ip -4 route show default | sed -n 's/.* dev \([^ ]*\).*/\1/p'); do
        if [ "$(cat "/proc/sys/net/ipv4/conf/$uplink/forwarding")" = 0 ]; then
            nft add table ip "skerry-forwards-$uplink"
            echo 1 >"/proc/sys/net/ipv4/conf/$uplink/forwarding"
        fi
    done
    # Docker and ufw drop forwarded traffic by policy, which no other table can overrule.
    if iptables -w -S FORWARD 2>/dev/null | grep -qx -- '-P FORWARD DROP'; then
        for side in -i -o; do
            iptables -w -C FORWARD "$side" "$link" -j ACCEPT 2>/dev/null || iptables -w -I FORWARD "$side" "$link" -j ACCEPT
        done
    fi
}

close_route_out() {
    link=$1
    for side in -i -o; do
        if iptables -w -C FORWARD "$side" "$link" -j ACCEPT 2>/dev/null; then
            iptables -w -D FORWARD "$side" "$link" -j ACCEPT
        fi
    done
    nft "add table ip $link; delete table ip $link"
    if [ -e "/proc/sys/net/ipv4/conf/$link" ]; then echo 0 >"/proc/sys/net/ipv4/conf/$link/forwarding"; fi

    if nft list tables ip | grep -q ' skerry[0-9a-f]\{8\}$'; then return; fi
    for uplink in $(nft list tables ip | sed -n 's/^table ip skerry-forwards-//p'); do
        # If something has since turned forwarding on for the whole machine, it is no longer ours to turn off.
        if [ -e "/proc/sys/net/ipv4/conf/$uplink" ] && [ "$(cat /proc/sys/net/ipv4/ip_forward)" = 0 ]; then
            echo 0 >"/proc/sys/net/ipv4/conf/$uplink/forwarding"
        fi
        nft delete table ip "skerry-forwards-$uplink"
    done
}

"$@"
