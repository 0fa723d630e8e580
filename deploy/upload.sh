#!/bin/sh
# Uploads the function's zip and template under the zip's checksum, and prints
# the parameters that name them. `make upload` and `make deploy` run it.
# Usage: upload.sh ZIP CHECKSUM [BUCKET]
set -eu
zip=$1 key=dnsd/$2.zip bucket=${3:-}

fail() {
	echo "$*" >&2
	exit 1
}

command -v aws >/dev/null || fail "The AWS CLI is not installed; install it, and run this again."
region=${AWS_REGION:-${AWS_DEFAULT_REGION:-$(aws configure get region || true)}}
[ -n "$region" ] || fail "No AWS region is set; set AWS_REGION to the region of your groups."
account=$(aws sts get-caller-identity --region "$region" --query Account --output text)

# The function runs what this bucket holds, so one with a name that anybody can
# guess must be this account's.
owned=
if [ -z "$bucket" ]; then
	bucket=dnsd-$account-$region owned=$account
	aws s3api head-bucket --region "$region" --bucket "$bucket" --expected-bucket-owner "$account" >/dev/null 2>&1 ||
		aws s3 mb --region "$region" "s3://$bucket" >&2 ||
		fail "The bucket $bucket cannot be made; give one of yours in $region as BUCKET."
fi

put() {
	aws s3api put-object --region "$region" --bucket "$bucket" ${owned:+--expected-bucket-owner "$owned"} --key "$2" --body "$1" >/dev/null
}
put "$zip" "$key"
put "$(dirname "$0")/cloudformation/function.yaml" "$key.yaml"

case $region in
cn-*) suffix=amazonaws.com.cn ;;
eusc-*) suffix=amazonaws.eu ;;
*) suffix=amazonaws.com ;;
esac
echo "TemplateURL: https://s3.$region.$suffix/$bucket/$key.yaml" >&2
echo "ArtifactBucket=$bucket ArtifactKey=$key"
