#!/bin/bash
# Runs in the guest of systemd.sh, with the demo as its AWS.
set -euo pipefail
trap 'echo "failed at line $LINENO"; tail -n 20 /tmp/demo.log; journalctl --no-pager -n 40 -u dnsd' ERR
export AWS_EC2_METADATA_DISABLED=true

# await SECONDS COMMAND...
await() {
	local end=$((SECONDS + $1))
	shift
	until "$@" >/dev/null 2>&1; do
		((SECONDS < end))
		sleep 1
	done
}
pid() { systemctl show --property MainPID --value dnsd; }
ready() {
	exec 3<>/dev/tcp/127.0.0.1/9953 && printf 'GET /readyz HTTP/1.0\r\nHost: 127.0.0.1:9953\r\n\r\n' >&3 && grep -q '200 OK' <&3
}
# replaced PID: another process has taken over, and has read the fleet and the zone.
replaced() { [[ $(pid) != "$1" ]] && systemctl is-active dnsd && (ready); }

systemctl --version | head -n 1
dpkg --install /opt/1.0.0.deb
[[ $(pid) == 0 ]]
cp /usr/bin/dnsd /opt/demo
/opt/demo demo --keep >/tmp/demo.log 2>&1 &
await 300 grep -q 'dnsd doctor' /tmp/demo.log

echo "== no zone is bad usage, and is not tried again"
! systemctl start dnsd || false
sleep 8
[[ $(systemctl show --property NRestarts --value dnsd) == 0 ]]

echo "== start"
sed -n '/DNSD_LISTEN/d; s/^  export //p' /tmp/demo.log >>/etc/dnsd/dnsd.env
systemctl enable --now dnsd
await 60 replaced 0
[[ $(stat --format %u "/proc/$(pid)") != 0 ]]

echo "== upgrade"
before=$(pid)
dpkg --install /opt/1.0.1.deb
await 60 replaced "$before"
[[ $("/proc/$(pid)/exe" version) == *v1.0.1* ]]

echo "== SIGKILL"
before=$(pid)
kill -KILL "$before"
await 60 replaced "$before"

echo "== the watchdog leaves a healthy dnsd alone"
before=$(pid)
sleep 70
[[ $(pid) == "$before" ]]

echo "== a hang past the watchdog"
kill -STOP "$before"
await 150 replaced "$before"
journalctl --unit dnsd | grep 'Watchdog timeout'

echo "== purge"
before=$(pid)
dpkg --purge dnsd
[[ ! -e /proc/$before && ! -e /etc/dnsd && ! -e /usr/bin/dnsd && ! -L /etc/systemd/system/multi-user.target.wants/dnsd.service ]]
echo "every step held"
