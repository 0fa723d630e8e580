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
cp dist/SHA256SUMS "$scratch/first"
sleep 2 # archives hold times to the second
(umask 077 && make --silent dist ARCHES="$arch" VERSION=v1.2.3)
cmp "$scratch/first" dist/SHA256SUMS || fail "two builds of one commit differ"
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
rpm_root=$scratch/rpm
install -D "$(command -v busybox)" "$rpm_root/bin/sh"
rpm --root "$rpm_root" --nodeps --install "$files.rpm"
cmp "$rpm_root/usr/bin/dnsd" "$root/usr/bin/dnsd"
cmp "$rpm_root/usr/lib/systemd/system/dnsd.service" deploy/systemd/dnsd.service
[[ $(stat --format %a "$rpm_root/etc/dnsd/dnsd.env") == 600 ]] || fail "others can read the .rpm's dnsd.env"
rpm --root "$rpm_root" --erase dnsd
[[ ! -e $rpm_root/usr/bin/dnsd ]] || fail "erasing the .rpm left the binary behind"

git clone --quiet . "$scratch/clone"
# Go records the commit by default, but a machine's GOFLAGS can turn that off.
GOBIN=$scratch/gobin go -C "$scratch/clone" install -buildvcs=auto ./cmd/dnsd
[[ $("$scratch/gobin/dnsd" version) == *$(git rev-parse HEAD | cut -c 1-12)* ]] || fail "a binary from go install does not know its commit"

# The demos mostly wait, so they run side by side.
cd "$scratch"
gobin/dnsd demo >cloned.log 2>&1 &
"$root/usr/bin/dnsd" demo
wait $! || fail "$(<cloned.log)"

dpkg_in_root --purge dnsd
[[ ! -e $root/usr/bin/dnsd && ! -e $root/etc/dnsd ]] || fail "purging the package left files behind"
