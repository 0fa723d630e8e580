#!/usr/bin/env bash
# The templates under cfn-lint and CDK's CfnInclude, their user data under shellcheck,
# and the manual's lines for CDK.
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"
need_conda cfn-lint cfn-lint=1.47.1
need_npm cdk aws-cdk-lib@2.278.0 constructs@10
need_apt shellcheck
installed

# The package's own launcher is broken.
"$tools/cfn-lint/bin/python" -W ignore -c 'from cfnlint.runner import main; main()' deploy/cloudformation/*.yaml
go test -count=1 -tags external -run External ./deploy
