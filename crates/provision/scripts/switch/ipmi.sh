# shellcheck shell=bash disable=SC2154
# Has the BMC at $address do $order: status, on, soft or off. It needs no root, unless it $may_install.
if ! has ipmitool; then
  [[ $may_install == true ]] || fail "ipmitool is not installed there"
  install_packages ipmitool
fi
export IPMITOOL_PASSWORD=$password
bmc=(ipmitool -I lanplus -H "$address" -p "$port" -U "$username" -E -N 1 -R 2)
# Only its verbose output tells a wrong password from a BMC that does not answer.
if ! output=$("${bmc[@]}" -v chassis power "$order" 2>&1 </dev/null); then
  case $output in
  *RAKP*"no response"* | *"no response"*RAKP*) echo failure=silent ;;
  *RAKP* | *"nsufficient privilege"* | *"Set Session Privilege"*) echo failure=refused ;;
  *"Unable to establish"*) echo failure=silent ;;
  *) fail "$output" ;;
  esac
  exit 0
fi
[[ $order == status ]] || exit 0
sed -n 's/^Chassis Power is /state=/p' <<<"$output"
"${bmc[@]}" dcmi power reading 2>/dev/null </dev/null | sed -nE 's/.*Instantaneous power reading: *([0-9]+).*/watts=\1/p' || true
