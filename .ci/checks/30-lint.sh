#!/usr/bin/env bash
# go vet and golangci-lint, on tests and tagged files too.
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"
need_conda golangci-lint --no-deps golangci-lint=2.12.2
installed

make lint
