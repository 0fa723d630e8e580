#!/usr/bin/env bash
# The built binary against moto, an AWS emulator written by others.
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"
need_moto
installed

go test -count=1 -tags external -run MotoDaemon ./deploy
