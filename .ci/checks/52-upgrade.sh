#!/usr/bin/env bash
# An earlier dnsd beside this one, as in a rolling deployment. The earlier one
# is built from this repository's history, so a shallow clone will not do.
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"
installed

go test -count=1 -tags external -run RollingUpgrade ./cmd/dnsd
