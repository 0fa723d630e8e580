#!/usr/bin/env bash
# The demo, from the arm64 tarball, under an emulator.
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"
need_apt qemu-user

make --silent dist ARCHES=arm64 VERSION=v1.2.3
tar -C "$scratch" -xf dist/dnsd_v1.2.3_linux_arm64.tar.gz
qemu-aarch64 "$scratch"/dnsd_v1.2.3_linux_arm64/dnsd demo
