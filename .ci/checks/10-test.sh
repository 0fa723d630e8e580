#!/usr/bin/env bash
# The tests that need nothing but Go.
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"
installed

go test ./...
