#!/usr/bin/env bash
# The release files: their checksums and contents, and the demo from each way of installing.
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"
need_apt busybox-static rpm
installed

# Another architecture would compile the whole SDK again, for the same recipe.
arch=$(go env GOARCH)
make --silent dist ARCHES="$arch" VERSION=v1.2.3
(cd dist && sha256sum --check SHA256SUMS)
files=$PWD/dist/dnsd_v1.2.3_linux_$arch

# A root of its own keeps the package off this machine. dpkg's own database is
# not there, so neither is the dependency.
root=$scratch/root
mkdir -p "$root"/var/lib/dpkg/{info,updates}
touch "$root/var/lib/dpkg/status"
dpkg_in_root() { dpkg --root="$root" --log=/dev/null --force-depends --force-not-root "$@"; }
ln -s usr/bin "$root/bin"
mkdir -p "$root/usr/bin"
cp "$(command -v busybox)" "$root/usr/bin/sh" # for the package's scripts
dpkg_in_root --install "$files.deb"
cmp deploy/systemd/dnsd.service "$root/usr/lib/systemd/system/dnsd.service"
[[ $(stat --format %a "$root/etc/dnsd/dnsd.env") == 600 ]] || fail "others can read dnsd.env"
[[ $("$root/usr/bin/dnsd" version) == *v1.2.3* ]] || fail "the binary does not know its version"

tar -xOf "$files.tar.gz" --wildcards '*/dnsd' | cmp - "$root/usr/bin/dnsd"
rpm --query --dump --package "$files.rpm" | grep "^/usr/bin/dnsd .* $(sha256sum <"$root/usr/bin/dnsd" | cut -d ' ' -f 1) 0100755 "

git clone --quiet . "$scratch/clone"
GOBIN=$scratch/gobin go -C "$scratch/clone" install ./cmd/dnsd

# The demos mostly wait, so they run side by side.
cd "$scratch"
gobin/dnsd demo >cloned.log 2>&1 &
"$root/usr/bin/dnsd" demo
wait $! || fail "$(<cloned.log)"

dpkg_in_root --purge dnsd
[[ ! -e $root/usr/bin/dnsd && ! -e $root/etc/dnsd ]] || fail "purging the package left files behind"
