#!/usr/bin/env bash
# The short tests under the race detector, which needs cgo.
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"
installed

CGO_ENABLED=1 go test -race -short -timeout 30m ./...
