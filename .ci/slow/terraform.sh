#!/usr/bin/env bash
# Applies and destroys the Terraform example against moto, with the real zip as its function.
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"
need_moto
need_lambda_tools
need_tofu

copy_module "$scratch/module"
DNSD_MODULE=$scratch/module go test -count=1 -timeout 20m -tags external -run Tofu ./deploy
