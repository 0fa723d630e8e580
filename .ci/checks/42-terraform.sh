#!/usr/bin/env bash
# The Terraform module and its example, against the real provider's schema.
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"
need_conda opentofu opentofu=1.11.5 terraform-provider-aws=6.46.0
installed

tofu fmt -check -diff -recursive deploy/terraform

cp -r deploy/terraform "$scratch/module"
cd "$scratch/module/example"
tofu get >/dev/null

# The package files the provider under Terraform's name for it; OpenTofu has another.
origin=$(tofu providers | sed -n 's|.*provider\[\([^/]*\)/.*|\1|p' | sort -u)
mkdir -p "$scratch/plugins/$origin"
cp -rs "$tools"/opentofu/plugins/*/hashicorp "$scratch/plugins/$origin"
tofu init -backend=false -plugin-dir="$scratch/plugins" >/dev/null
tofu validate -no-color
