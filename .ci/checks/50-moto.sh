#!/usr/bin/env bash
# The built binary against moto, an AWS emulator written by others.
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"
need_conda moto moto=5.1.22 flask flask-cors
installed

go test -count=1 -tags external -run MotoDaemon ./deploy
