#!/usr/bin/env bash
# Every shell script under shellcheck.
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"
need_apt shellcheck
installed

shellcheck --external-sources .ci/run .ci/lib.sh .ci/checks/*.sh .ci/slow/*.sh .ci/slow/guest/*.sh deploy/*.sh deploy/packaging/*.sh
