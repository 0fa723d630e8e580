#!/usr/bin/env bash
# Builds the real Dockerfile and runs the demo in the result. Needs root, but no registry or engine.
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"
need_apt buildah busybox-static ca-certificates
installed

buildah() { command buildah --storage-driver vfs --root "$scratch/storage" --runroot "$scratch/run" "$@"; }
export BUILDAH_ISOLATION=chroot BUILDAH_FORMAT=docker
# The unprivileged user of the image must be able to reach its files.
chmod 755 "$scratch"

# A stand-in for the golang image: a shell, CA roots, and this machine's Go
# with its caches mounted in.
base=$(buildah from scratch)
files=$(buildah mount "$base")
install -D "$(command -v busybox)" "$files/bin/sh"
install -D --mode 644 {,"$files"}/etc/ssl/certs/ca-certificates.crt
mkdir "$files/tmp"
buildah config --env PATH=/goroot/bin:/bin --env GOCACHE=/gocache --env GOMODCACHE=/gomodcache --env GOPROXY=off "$base"
buildah commit --quiet "$base" local-golang

go mod download
buildah bud --quiet --pull-never --build-arg BUILD_IMAGE=local-golang --build-arg VERSION=v1.2.3 --tag dnsd \
	--volume "$(go env GOROOT):/goroot:ro" --volume "$(go env GOCACHE):/gocache" --volume "$(go env GOMODCACHE):/gomodcache" .

[[ $(buildah inspect --type image --format '{{.OCIv1.Config.User}}' dnsd) == 65532:65532 ]] || fail "the image runs as the wrong user"
container=$(buildah from --pull-never dnsd)
[[ -s $(buildah mount "$container")/etc/ssl/certs/ca-certificates.crt ]] || fail "the image has no CA roots"
[[ $(buildah run "$container" /usr/bin/dnsd version) == *v1.2.3* ]] || fail "the binary does not know its version"
buildah run "$container" /usr/bin/dnsd demo
