# shellcheck shell=bash
# Sourced by every check. A check names the programs it needs with the need_*
# functions, calls `installed`, and then does its work from the checkout's root.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Installed programs are kept between runs, outside the checkout.
tools=${DNSD_CI_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/dnsd-ci}
mkdir -p "$tools"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Each distinct set of build flags compiles the EC2 SDK anew, which takes
# minutes. With the release's flags everywhere, all checks share one build.
export CGO_ENABLED=0
GOFLAGS="$(go env GOFLAGS) -trimpath"
export GOFLAGS

# No check may find real AWS credentials or ask instance metadata for some.
export AWS_ACCESS_KEY_ID=test AWS_SECRET_ACCESS_KEY=test AWS_EC2_METADATA_DISABLED=true
unset AWS_PROFILE AWS_SESSION_TOKEN

fail() {
	echo "$*" >&2
	exit 1
}

# install_once NAME COMMAND...: runs COMMAND to fill $tools/NAME, unless the same
# command has already succeeded. The lock lets a check wait for the driver's
# background download instead of repeating it.
install_once() {
	local dir=$tools/$1
	shift
	(
		flock 9
		[[ -f $dir/.installed && $(<"$dir/.installed") == "$*" ]] && exit
		rm -rf "$dir"
		"$@" >"$dir.log" 2>&1 || fail "$(tail -n 20 "$dir.log")"$'\n'"could not install: $*"
		echo "$*" >"$dir/.installed"
	) 9>"$dir.lock"
}

# need_conda NAME PACKAGE...: a conda-forge environment in $tools/NAME. It goes
# last on PATH, so that its Python or Go never replaces the machine's.
need_conda() {
	local name=$1
	shift
	command -v micromamba >/dev/null || fail "micromamba is needed to install $*"
	install_once "$name" micromamba create --yes --quiet --prefix "$tools/$name" --override-channels --channel conda-forge "$@"
	PATH=$PATH:$tools/$name/bin
}

# need_npm NAME PACKAGE...: npm packages in $tools/NAME, for node's require().
need_npm() {
	local name=$1
	shift
	install_once "$name" npm install --prefix "$tools/$name" --ignore-scripts --no-audit --no-fund "$@"
	export NODE_PATH=$tools/$name/node_modules
}

# need_apt PACKAGE...: Debian packages. Installing them takes root.
need_apt() {
	(
		flock 9
		[[ $(dpkg-query --show --showformat '${db:Status-Status}\n' "$@" 2>&1 | sort -u) == installed ]] && exit
		{ apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends "$@"; } >"$tools/apt.log" 2>&1 ||
			fail "$(tail -n 20 "$tools/apt.log")"$'\n'"could not install: $*"
	) 9>"$tools/apt.lock"
}

need_moto() { need_conda moto moto=5.1.22 flask flask-cors; }

# The AWS CLI and Lambda's Runtime Interface Emulator.
need_lambda_tools() {
	need_conda awscli awscli=2
	install_once rie env GOBIN="$tools/rie" go install \
		github.com/aws/aws-lambda-runtime-interface-emulator/cmd/aws-lambda-rie@v0.0.0-20261030222936-bef5c4ba774d
	# The machine may have an aws of its own.
	mkdir "$scratch/bin"
	ln -s "$tools/awscli/bin/aws" "$scratch/bin"
	PATH=$scratch/bin:$PATH:$tools/rie
}

need_tofu() {
	need_conda opentofu opentofu=1.11.5 terraform-provider-aws=6.46.0
	export TF_CLI_CONFIG_FILE=/dev/null
}

# copy_module FOLDER: a copy of the Terraform module, with the example and zone-role initialized.
copy_module() {
	local origin folder
	cp -r deploy/terraform "$1"
	# The package files the provider under Terraform's name for it; OpenTofu has another.
	origin=$(tofu -chdir="$1/zone-statements" providers | sed -n 's|.*provider\[\([^/]*\)/.*|\1|p' | sort -u)
	mkdir -p "$scratch/plugins/$origin"
	cp -rs "$tools"/opentofu/plugins/*/hashicorp "$scratch/plugins/$origin"
	for folder in example zone-role; do
		tofu -chdir="$1/$folder" init -plugin-dir="$scratch/plugins" >/dev/null
	done
}

# installed ends the script when the driver only wants its downloads.
installed() {
	[[ -z ${DNSD_CI_INSTALL_ONLY:-} ]] || exit 0
}
