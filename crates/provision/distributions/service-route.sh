#!/bin/bash
# Keeps a route to the Service range $1 on the interface that has the address $2, marked with the protocol $3.
#
# kube-proxy rewrites those addresses only after the kernel has found some route for them. The kernel consults the table
# `default` last, so any route of the machine's own wins. A route vanishes when its interface goes down, hence the loop.
while :; do
  read -r _ link _ < <(ip -o -4 address show to "$2")
  [[ -z $link || -n $(ip -4 route show table default exact "$1" dev "$link" 2>/dev/null) ]] ||
    ip route replace "$1" dev "$link" table default proto "$3"
  sleep 10
done
