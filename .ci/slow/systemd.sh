#!/usr/bin/env bash
# The .deb under a live systemd, in an emulated machine without a network.
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"
need_apt debootstrap e2fsprogs qemu-system-x86

bootstrap() {
	local mirror
	mirror=$(apt-get indextargets --format "\$(REPO_URI)" "Codename: bookworm" | head -n 1)
	debootstrap --variant=minbase --include=ca-certificates,linux-image-cloud-amd64,systemd,systemd-sysv bookworm "$tools/guest" "$mirror"
}
install_once guest bootstrap

root=$scratch/root
cp -a "$tools/guest" "$root"
for version in 1.0.0 1.0.1; do
	make --silent dist ARCHES=amd64 VERSION="v$version"
	cp "dist/dnsd_v${version}_linux_amd64.deb" "$root/opt/$version.deb"
done
install .ci/slow/guest/trial.sh "$root/opt/trial.sh"
cat >"$root/etc/systemd/system/trial.service" <<END
[Unit]
After=basic.target
SuccessAction=poweroff-force
FailureAction=poweroff-force
[Service]
ExecStart=/opt/trial.sh
StandardOutput=file:/dev/ttyS0
END
ln -s ../trial.service "$root/etc/systemd/system/multi-user.target.wants"
mke2fs -q -t ext4 -d "$root" "$scratch/disk" 1500M

timeout 15m qemu-system-x86_64 -accel tcg -smp 2 -m 1024 -nic none -nographic -no-reboot \
	-drive "file=$scratch/disk,format=raw,if=virtio" -kernel "$root"/boot/vmlinuz-* -initrd "$root"/boot/initrd.img-* \
	-append "root=/dev/vda rw console=ttyS0 quiet panic=-1 systemd.mask=serial-getty@ttyS0.service" </dev/null | tee "$scratch/console"
grep -q '^every step held' "$scratch/console" || fail "the trial in the guest failed"
