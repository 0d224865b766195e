/** npm run test:vm. mothball is an unpackaged file in /root, so it needs its watcher and its rescue unit, and no policy is changed. */

import assert from "node:assert/strict";
import { testWith } from "../support/needs.js";
import { INSTALL, TARGETS } from "../support/product.js";
import { MOTHBALL } from "../support/scratch.js";
import { script } from "../support/units.js";
import { VIRTUAL_MACHINE, VirtualMachine } from "./virtual-machine.js";

/** Each step says its name, its exit status and the daemon that then runs. */
const STEPS = `exec 2>&1; cd /root; echo
settled() { for i in $(seq 600); do [ -z "$(ls /var/lib/mothball/pending)" ] && break; sleep 0.5; done; }
step() { name=$1; shift; "$@"; status=$?; settled; echo "step $name $status $(ps -eo args= | grep '^/bin/sleep [0-9]*d')"; }
upgrade() { ./mothball run ${TARGETS} --settle 1 -- "$@"; }
echo "step $(getenforce) $(getsebool allow_execmem)"`;

const FIRST = `${STEPS}
cp /mnt/mothball /mnt/install .; mkdir -p /etc/cron.d; restorecon -R /root /opt /etc/cron.d
step install upgrade ./install 1
step upgrade upgrade ./install 2
chcon -t etc_runtime_t /etc/acme/config
step failure upgrade sh -c 'rm /etc/acme/config; ./install 3 fail'
echo "step label $(stat -c %C /etc/acme/config | cut -d: -f3)"
step kill upgrade ./install 3 kill
step rollback ./mothball rollback acme --settle 1
mkfs.vfat -I /dev/vdd; mkdir /srv/fat; mount /dev/vdd /srv/fat; mkdir /srv/fat/app; echo "step $(findmnt -no FSTYPE /srv/fat)"
echo 1 >/srv/fat/app/file
fat() { ./mothball run fat --guard /srv/fat/app -- sh -c "echo $1 >/srv/fat/app/file; exit $2"; echo "step vfat $? $(cat /srv/fat/app/file)"; }
fat 22 1; fat 333 0; ./mothball rollback fat; echo "step vfat $? $(cat /srv/fat/app/file)"; ./mothball verify; echo "step verify $?"
umount /srv/fat
upgrade sh -c './install 4; sync; echo cut now; sleep 900'`;

const SECOND = `${STEPS}
step rescue true
echo "step left $(find /etc/systemd /var/lib/mothball -name 'mothball-rescue*')"
step again upgrade ./install 5
journalctl -b -t mothball -o cat; dmesg | grep 'avc:.*mothball'`;

testWith(
  VIRTUAL_MACHINE,
  "under SELinux, an upgrade, a rollback, and the rescues after a kill and a power cut",
  async (t) => {
    const machine = new VirtualMachine(t);
    const expect = (shown, steps) =>
      assert.deepEqual(
        shown.match(/(?<=\bstep ).*/g)?.map((line) => line.trim()),
        steps,
        shown,
      );
    const running = (version) => `/bin/sleep ${version}d ${version}0d 0d`;
    const enforcing = "Enforcing allow_execmem --> off";
    expect(await machine.runUntil(/cut now/, { "/stage": FIRST, "/install": script(INSTALL) }, MOTHBALL), [
      enforcing,
      `install 0 ${running(1)}`,
      `upgrade 0 ${running(2)}`,
      `failure 1 ${running(2)}`,
      "label etc_runtime_t",
      `kill 137 ${running(2)}`,
      `rollback 0 ${running(1)}`,
      ...["vfat", "vfat 1 1", "vfat 0 333", "vfat 0 1", "verify 0"],
    ]);
    expect(await machine.runUntil(/stage has ended/, { "/stage": SECOND }), [
      enforcing,
      `rescue 0 ${running(1)}`,
      "left",
      `again 0 ${running(5)}`,
    ]);
  },
);
