# shellcheck shell=bash disable=SC2034
# Where the dialer lives.
unit=dial-skerry.service
programs=/opt/dial-skerry
settings=/etc/dial-skerry
