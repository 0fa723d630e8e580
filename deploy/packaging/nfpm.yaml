# Read by `make dist`, which sets the variables.
name: dnsd
description: Keeps Route 53 names right for EC2 Auto Scaling groups
section: net
version: ${VERSION}
arch: ${GOARCH}
maintainer: ${MAINTAINER}
depends: [ca-certificates]
contents:
  - src: ${STAGE}/dnsd
    dst: /usr/bin/dnsd
    expand: true
    file_info: {mode: 0755}
  - src: deploy/systemd/dnsd.service
    dst: /usr/lib/systemd/system/dnsd.service
    file_info: {mode: 0644}
  # Off EC2 it can hold credentials. systemd reads it as root.
  - src: deploy/systemd/dnsd.env
    dst: /etc/dnsd/dnsd.env
    type: config|noreplace
    file_info: {mode: 0600}
scripts:
  postinstall: deploy/packaging/postinstall.sh
  preremove: deploy/packaging/preremove.sh
# Otherwise an .rpm names the machine that built it.
rpm:
  buildhost: dnsd
