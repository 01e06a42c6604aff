#!/bin/sh
# android_image.sh INITRD: writes initrd.gz, which adds a small Android to the board's INITRD.
# adbd runs in /android as the user `shell`, with mksh and toybox. Only /data/local/tmp is writable.
# adbd gives a shell to anyone who connects, so never start it outside the emulator.
set -eu
here=$PWD
mkdir -p lists/partial archives/partial files
arm64() {
  apt-get -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "Dir::State::Lists=$here/lists" \
    -o Dir::State::Status=/dev/null -o "Dir::Cache=$here" -o "APT::Sandbox::User=$(id -un)" \
    -o "Dir::Etc::SourceList=$here/sources.list" -o Debug::NoLocking=1 "$@"
}
cat /etc/apt/sources.list >sources.list 2>/dev/null || true
arm64 -qq update
release=
if ! arm64 -s install adbd >/dev/null 2>&1; then  # Debian 12 has it only in its backports
  release=-tbookworm-backports
  mirror=$(arm64 indextargets --format '$(REPO_URI)' 'Codename: bookworm' | head -n 1)
  echo "deb $mirror bookworm-backports main" >>sources.list
  arm64 -qq update
fi
arm64 -qq --download-only --no-install-recommends $release install adbd mksh toybox >/dev/null
for package in archives/*.deb; do dpkg-deb -x "$package" files; done
rm -rf files/usr/share

android=root/android
mkdir -p $android/system/bin $android/lib/aarch64-linux-gnu $android/etc $android/dev $android/proc \
  $android/sys $android/data/local/tmp
adbd=$(find files -type f -name adbd)
mksh=$(find files -type f -path '*/bin/mksh' ! -path '*/lib/*')
toybox=$(find files -type f -path '*/bin/toybox')
loader=$(find files -type f -name 'ld-linux-aarch64.so.1')
libraries=$(find files -name '*.so*' ! -path '*/gconv/*' -printf '%h\n' | sort -u | tr '\n' :)
loaded() { qemu-aarch64-static "$loader" --library-path "$libraries" "$@"; }
for program in $adbd $mksh $toybox; do
  cp "$program" $android/system/bin/
  loaded --list "$program" | awk '$3 ~ /^files/ { print $3 }' |
    xargs cp -L -t $android/lib/aarch64-linux-gnu
done
cp "$loader" $android/lib/
for tool in $(loaded "$toybox"); do ln -s toybox "$android/system/bin/$tool"; done
ln -sf mksh $android/system/bin/sh
ln -s system/bin $android/bin
echo shell:x:2000:2000::/:/system/bin/sh >$android/etc/passwd
cat >root/init.android <<'END'
mount -t proc -o hidepid=2 proc /android/proc
mount -t sysfs sys /android/sys
mount -o bind /dev /android/dev
mount -t tmpfs -o uid=2000,gid=2000,mode=771 data /android/data/local/tmp
cp /bin/busybox /android/busybox
chroot /android /busybox su shell -c 'PATH=/system/bin exec adbd' </dev/null >/dev/null 2>&1 &
END
gzip -dc "$1" | cpio --quiet -i --to-stdout init | sed '/^\/usr\/sbin\/dropbear/i . /init.android' >root/init
grep -q init.android root/init
chmod -R u=rwX,go=rX root
chmod +x root/init
(cat "$1" && cd root && find . | cpio --quiet -o -H newc -R 0:0 | gzip -1) >initrd.gz
rm -rf lists archives files root sources.list ./*.bin
