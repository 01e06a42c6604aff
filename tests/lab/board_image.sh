#!/bin/sh
# Builds the emulated ARMv8 board in the current folder: Debian's kernel, busybox and dropbear.
# It has no SFTP and no Python. Apt's state is private, so the host gains no architecture.
set -eu
mkdir -p lists/partial debs kernel root/dev root/proc root/sys root/tmp root/modules \
  root/etc/dropbear root/root/.ssh
arm64() {
  tool=$1
  shift
  "$tool" -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "Dir::State::Lists=$here/lists" \
    -o Dir::State::Status=/dev/null -o "Dir::Cache=$here" -o "APT::Sandbox::User=$(id -un)" "$@"
}
here=$PWD
arm64 apt-get -qq update
kernel=$(arm64 apt-cache depends linux-image-cloud-arm64 | awk '/Depends/ { print $2; exit }')
(cd debs && arm64 apt-get -qq download "$kernel" busybox-static dropbear-bin libc6 libcrypt1 \
  libgmp10 libtomcrypt1 libtommath1 zlib1g)
for package in debs/*.deb; do
  case $package in
    */linux-image-*) dpkg-deb -x "$package" kernel ;;
    *) dpkg-deb -x "$package" root ;;
  esac
done
cp kernel/boot/vmlinuz-* Image
modules="virtio_ring virtio virtio_mmio failover net_failover virtio_net"
for module in $modules; do find kernel -name "$module.ko" -exec cp {} root/modules/ ';'; done
rm -rf root/usr/share root/usr/lib/aarch64-linux-gnu/gconv

ssh-keygen -q -t ed25519 -N '' -f id
cp id.pub root/root/.ssh/authorized_keys
chmod -R go-w root
qemu-aarch64-static -L root root/usr/bin/dropbearkey -t ed25519 -f root/etc/dropbear/key 2>&1 |
  grep ^ssh- >host.pub
echo root:x:0:0::/root:/bin/sh >root/etc/passwd
echo root:x:0: >root/etc/group
cat >root/init <<END
#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t devtmpfs dev /dev
mkdir /dev/pts
mount -t devpts pts /dev/pts
mount -t tmpfs tmp /tmp
for module in $modules; do insmod /modules/\$module.ko; done
ip link set lo up
ip link set eth0 up
ip addr add 10.0.2.15/24 dev eth0
/usr/sbin/dropbear -B -r /etc/dropbear/key
while :; do
  if [ -e /etc/getty ]; then setsid getty -L 0 ttyAMA0; else setsid cttyhack sh; fi
done
END
chmod +x root/init
(cd root && find . | cpio --quiet -o -H newc -R 0:0 | gzip -1) >initrd.gz
rm -rf lists debs kernel root ./*.bin
