/** A product with an old release and an `install` script, for the booted tests of `run`. Its daemon shows its version and its setting. */
import assert from "node:assert/strict";
import { script, standingOf, WANTED } from "./units.js";

export const UNIT = "/etc/systemd/system/acme.service";
export const TARGETS = "acme acme.service /opt/acme --guard /etc/acme --successor acme.service=acme.service";
export const CHECK = `--check 'test "$(cat /run/acme.health)" = well'`;

/** `install VERSION [HOW]`. It fails or kills its caller when all is written, and the other faults are the daemon's. */
export const INSTALL = `set -e
rm -rf /opt/acme; mkdir -p /opt/acme/bin /etc/acme
case "$2" in late) trouble='sleep 2; exit 1' ;; ill) trouble='echo ill >/run/acme.health' ;; *) trouble=: ;; esac
printf '#!/bin/sh\\n. /etc/acme/config\\necho well >/run/acme.health\\n%s\\nexec /bin/sleep %sd \${SETTING}d \${EXTRA:-0}d\\n' "$trouble" "$1" >/opt/acme/bin/acmed
chmod 755 /opt/acme/bin/acmed
echo "SETTING=$1"0 >/etc/acme/config
printf '# version %s\\n[Service]\\nExecStart=/opt/acme/bin/acmed\\n${WANTED.replaceAll("\n", "\\n")}' "$1" >${UNIT}
case "$2" in
  fail) systemctl daemon-reload; systemctl restart acme; echo "@daily root true" >/etc/cron.d/acme; exit 1 ;;
  kill) echo "@daily root true" >/etc/cron.d/acme; kill -KILL $PPID ;;
esac`;

export function addProduct(box) {
  box.root.plant({ "/srv/install": script(INSTALL), "/etc/cron.d": null });
}

/** As an administrator would have done before mothball. */
export function installByHand(box, version) {
  box.sh(`/srv/install ${version} && systemctl daemon-reload && systemctl -q enable acme && systemctl restart acme`);
}

export function removeProduct(box) {
  box.sh(`systemctl -q disable --now acme; rm -rf /opt/acme /opt/.mothball-* /etc/acme ${UNIT} /var/lib/mothball/*/* /var/lib/mothball/.mothball-*
    rm -rf /etc/systemd/system/.mothball-* /etc/systemd/system/*/.mothball-*; systemctl daemon-reload`);
}

/** Exactly one daemon runs, and it and all the files are of this version. `extra` is what an edit of the unit gives it. */
export function expectVersion(box, version, { extra = 0, where = "" } = {}) {
  const daemons = "ps -eo args= | grep '^/bin/sleep [0-9]*d [0-9]*d'";
  const seen = box.sh(`for i in $(seq 100); do ${daemons} && break; sleep 0.05; done
    cat /etc/acme/config; grep -o 'sleep [0-9]*d' /opt/acme/bin/acmed; ls /etc/cron.d | grep acme
    systemctl list-units --plain --no-legend 'mothball-[wr][ae][ts]*'; find /etc/systemd /var/lib/mothball -name 'mothball-rescue*'`);
  assert.deepEqual(
    [seen.split("\n"), standingOf(box, "acme"), box.failed()],
    [
      [`/bin/sleep ${version}d ${version}0d ${extra}d`, `SETTING=${version}0`, `sleep ${version}d`],
      "enabled active",
      "",
    ],
    where,
  );
}
