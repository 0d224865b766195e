import assert from "node:assert/strict";
import { test } from "node:test";
import { describe } from "#src/cli/words/describe";
import { checkProtected } from "#src/survey/protected";

function refusal(path, type) {
  const checked = checkProtected(path, type, "/srv/state/mothball");
  return checked.ok ? null : describe(checked.error).message;
}

const paths = (text) => text.trim().split(/\s+/);

test("a shared directory is refused under every prefix and in every home, as is a link or a gap in its place", () => {
  for (const path of paths(`
    /usr /bin /usr/sbin /usr/local/libexec /lib/x86_64-linux-gnu /usr/lib/tmpfiles.d /usr/lib/udev/rules.d
    /usr/lib/python3 /usr/local/lib/python3.11/dist-packages /lib/systemd/system /usr/lib/systemd/user-generators
    /usr/share/man/man8 /usr/local/share/systemd/user /etc /etc/cron.daily /etc/rc3.d /etc/init.d /etc/apt/apt.conf.d
    /etc/xdg/systemd/user /var/lib/dpkg/info /var/spool/cron/crontabs /boot/grub2 /run/systemd/system /home/ann
    /var/home/ann /root/.ssh /home/ann/.config/systemd/user /var/home/ann/.local/share/applications
    /etc/systemd/system/multi-user.target.wants /home/ann/.config/systemd/user/default.target.requires`)) {
    for (const type of ["directory", "link", null]) assert.match(refusal(path, type), /shared system directory/, path);
    assert.equal(refusal(path, "file"), null, path);
  }
});

test("a directory that only resembles a shared one is not refused", () => {
  for (const path of paths(`
    /opt/old /opt/bin /usr/lib/old /usr/lib/python3/old /usr/lib/python3/old/dist-packages /usr/share/doc/old /etc/old
    /etc/old.d /etc/cron.dx /usr/local/etc/apt /var/lib/old /var/lib/mothballs /home/ann/old /home/ann/.config/old
    /rootless/.ssh /srv/home/ann/.config /etc/systemd/system/old.target.wants /etc/systemd/system/timers.target.d
    /opt/old/timers.target.wants /devices/old /process/old`))
    assert.equal(refusal(path, "directory"), null, path);
});

test("vital files, the kernel's directories, claims and the records are refused whatever is there", () => {
  const reasons = {
    "cannot work without": "/etc/shadow /bin/sh /usr/sbin/init /lib/systemd/systemd /var/lib/dpkg/status",
    kernel: "/proc /sys/kernel /dev/null",
    claim: "/opt/.mothball-0123456789abcdef /opt/.mothball-x/file",
    records: "/var /var/lib/mothball/lock /srv/state /srv/state/mothball/seals",
  };
  for (const [reason, text] of Object.entries(reasons))
    for (const path of paths(text)) assert.ok(refusal(path, "file")?.includes(reason), path);
});
