#!/usr/bin/env bash
# The status page in Chromium. To renew the README's picture:
#   DNSD_SCREENSHOTS=/tmp/shots bash .ci/checks/51-browser.sh
#   pngquant --force --output docs/status-page.png 64 /tmp/shots/light.png
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"
need_apt chromium fonts-dejavu-core
need_npm playwright playwright-core@1.64.1
installed

go test -count=1 -tags external -run Chromium ./internal/web
