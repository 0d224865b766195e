/** Debian's own kernel under qemu, with its SELinux policy enforcing and /opt on a second disk that is mounted late. A fourth is blank. */

import { readdirSync } from "node:fs";
import { start } from "../support/concurrent.js";
import { cached } from "../support/debian.js";
import { plant, scratchDirectory, sh } from "../support/scratch.js";

export const VIRTUAL_MACHINE = [
  "root",
  "debian",
  "debootstrap",
  "flock",
  "executable",
  "mkfs.ext4",
  "qemu-system-x86_64",
  "setfiles",
];

const PACKAGES =
  "systemd,systemd-sysv,udev,dbus,libstdc++6,procps,dosfstools,linux-image-cloud-amd64,selinux-basics,selinux-policy-default";

/** Each boot runs the third disk's `stage`, whose output goes to the console. */
const FILES = {
  "etc/fstab": "/dev/vda / ext4 defaults 0 0\n/dev/vdb /opt ext4 nofail,x-systemd.requires=slow-disk.service 0 0\n",
  "etc/systemd/system/slow-disk.service":
    "[Unit]\nDefaultDependencies=no\n[Service]\nType=oneshot\nExecStart=/bin/sleep 8\n",
  "etc/systemd/system/stage.service": `[Unit]
After=multi-user.target opt.mount
[Service]
ExecStart=/bin/sh -c "mount -o ro /dev/vdc /mnt && sh /mnt/stage; echo stage has ended"
StandardOutput=tty
TTYPath=/dev/ttyS0
[Install]
WantedBy=graphical.target
`,
};

const buildImage = () =>
  cached(
    "selinux",
    [
      `PATH=$PATH:/usr/sbin:/sbin; debootstrap --variant=minbase --merged-usr --include=${PACKAGES} bookworm "$1/tree" >/dev/null`,
      'cd "$1/tree"',
      ...Object.entries(FILES).map(([path, text]) => `printf %s '${text}' >${path}`),
      "chroot . systemctl enable stage",
      "chroot . systemctl mask serial-getty@ttyS0 selinux-autorelabel-mark",
      "rm -rf .autorelabel var/cache/apt/archives/*.deb",
      'setfiles -F -m -r "$PWD" etc/selinux/default/contexts/files/file_contexts "$PWD"',
      "cp boot/vmlinuz-* boot/initrd.img-* ..",
      "mkfs.ext4 -q -d . ../root.img 2G",
      "cd ..; rm -rf --one-file-system tree",
    ].join("; "),
  );

export class VirtualMachine {
  constructor(t) {
    Object.assign(this, { t, image: buildImage(), work: scratchDirectory(t) });
    sh("cp", "--sparse=always", `${this.image}/root.img`, this.work);
    sh("mkfs.ext4", "-q", `${this.work}/opt.img`, "200M");
    sh("truncate", "-s", "32M", `${this.work}/blank.img`);
  }

  /** Boots with these files on the third disk, and cuts the power as soon as the console matches. Gives all that it showed. */
  async runUntil(pattern, files, copies = []) {
    const { t, image, work } = this;
    const payload = scratchDirectory(t);
    plant(payload, files);
    if (copies.length > 0) sh("cp", ...copies, payload);
    sh("mkfs.ext4", "-q", "-F", "-d", payload, `${work}/stage.img`, "200M");
    const own = (prefix) => `${image}/${readdirSync(image).find((name) => name.startsWith(prefix))}`;
    const qemu = start(t, [
      ..."qemu-system-x86_64 -accel tcg -cpu max -m 1024 -smp 2 -nic none -nographic -no-reboot".split(" "),
      ...["-kernel", own("vmlinuz"), "-initrd", own("initrd")],
      ...["-append", "root=/dev/vda rw console=ttyS0 quiet security=selinux enforcing=1 systemd.show_status=0"],
      ...["root", "opt", "stage", "blank"].flatMap((disk) => [
        "-drive",
        `file=${work}/${disk}.img,format=raw,if=virtio`,
      ]),
    ]);
    for (const end = Date.now() + 600_000; Date.now() < end && qemu.child.exitCode === null; ) {
      if (pattern.test(qemu.output.stdout) || qemu.output.stdout.includes("stage has ended")) break;
      await new Promise((resolve) => setTimeout(resolve, 100));
    }
    qemu.child.kill("SIGKILL");
    await qemu.ended;
    return (qemu.output.stdout + qemu.output.stderr).replaceAll("\r", "");
  }
}
