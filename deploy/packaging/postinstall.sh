#!/bin/sh
# A first install starts nothing, as dnsd has no zone yet. An upgrade restarts it.
set -e
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload
	systemctl try-restart --no-block dnsd.service
fi
