#!/usr/bin/env bash
# The Terraform modules and the example, against the real provider's schema.
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"
need_tofu
installed

tofu fmt -check -diff -recursive deploy/terraform

copy_module "$scratch/module"
for folder in example zone-role; do
	tofu -chdir="$scratch/module/$folder" validate -no-color
done
