#!/usr/bin/env bash
# The alert rules and the daemon's metrics, under promtool.
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"

# conda-forge's package lacks promtool. Debian's is only unpacked, as installing
# it would start a server.
unpack_prometheus() {
	flock "$tools/apt.lock" apt-get update &&
		(cd "$scratch" && apt-get download prometheus) &&
		dpkg-deb --extract "$scratch"/prometheus_*.deb "$tools/promtool"
}
install_once promtool unpack_prometheus
PATH=$PATH:$tools/promtool/usr/bin
installed

promtool check rules deploy/prometheus/alerts.yaml
promtool test rules deploy/prometheus/alerts_test.yaml
go test -count=1 -tags external -run Promtool ./internal/web
