#!/usr/bin/env bash
# The function's zip under AWS's Runtime Interface Emulator, and make deploy with the AWS CLI, both against moto.
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"
need_moto
need_lambda_tools
installed

go test -count=1 -tags external -run Lambda ./deploy
