#!/usr/bin/env bash
# The unit is valid, and its sandbox scores 2.0 or better.
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"
need_apt systemd
installed

# verify wants the unit's program to exist, wherever it is.
sed 's|/usr/bin/dnsd|/bin/true|' deploy/systemd/dnsd.service >"$scratch/dnsd.service"
# An unknown setting is only a warning to it, so any output is a failure.
report=$(systemd-analyze verify "$scratch/dnsd.service" 2>&1) || fail "$report"
[[ -z $report ]] || fail "$report"
systemd-analyze security --offline=true --threshold=20 deploy/systemd/dnsd.service | tail -n 1
