#!/usr/bin/env bash
# The function's zip under AWS's Runtime Interface Emulator, and make deploy with the AWS CLI, both against moto.
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"
need_conda moto moto=5.1.22 flask flask-cors
need_conda awscli awscli=2
install_once rie env GOBIN="$tools/rie" go install \
	github.com/aws/aws-lambda-runtime-interface-emulator/cmd/aws-lambda-rie@v0.0.0-20261030222936-bef5c4ba774d
# The machine may have an aws of its own.
mkdir "$scratch/bin"
ln -s "$tools/awscli/bin/aws" "$scratch/bin"
PATH=$scratch/bin:$PATH:$tools/rie
installed

go test -count=1 -tags external -run Lambda ./deploy
