/** A product of 600 MB, 1% of whose files each release changes: the outage of an upgrade, its time, and the room that its versions take. */
import { randomBytes } from "node:crypto";
import { readFileSync, rmSync } from "node:fs";
import { tool } from "../project.js";
import { plant } from "../sample.js";
import { onBootedSystem } from "./booted.js";
import { median, ratio, row, run, takeTurns } from "./measure.js";
import { mothball, newRoot } from "./roots.js";

const [FILES, FILE_BYTES, CHANGED] = [600, 1e6, 6];
const DOWNLOAD_SECONDS = 10;

/** @param {string} root @param {string} directory */
function plantRelease(root, directory) {
  for (let number = 0; number < FILES; number++)
    plant(root, { [`${directory}/lib/${number}`]: randomBytes(FILE_BYTES) });
}

/** Shell text that gives other bytes to a few files below "$0". */
const CHANGE = `for n in $(shuf -i 0-${FILES - 1} -n ${CHANGED}); do head -c ${FILE_BYTES} /dev/urandom >"$0/lib/$n"; done`;

export function versions() {
  const root = newRoot();
  plantRelease(root, "/opt/acme");
  const upgrade = () =>
    mothball(root, "run", "acme", "--guard", "/opt/acme", "--keep", "10", "--", "sh", "-c", CHANGE, `${root}/opt/acme`);
  run(upgrade());
  const runs = takeTurns(9, {
    upgrade,
    copy() {
      rmSync(`${root}/copy`, { recursive: true, force: true });
      return { argv: ["cp", "-a", `${root}/opt/acme`, `${root}/copy`] };
    },
  });
  ratio("A later upgrade of 600 MB with 1% of its files changed / cp -a", runs.upgrade, runs.copy, 0.25);
  const bytesIn = (/** @type {string} */ path) => Number.parseInt(tool("du", ["-sB1", root + path]), 10);
  row("  room for ten kept versions / one version", bytesIn("/var/lib/mothball") / bytesIn("/opt/acme"), 1.2);
  rmSync(root, { recursive: true });
}

const UNIT =
  "[Service]\nExecStart=/opt/acme/daemon\nStateDirectory=acme\nStartLimitInterval=0\n[Install]\nWantedBy=multi-user.target\n";

/** It holds a log open, which makes that data, and a lock, which the client tries for. */
const DAEMON = "#!/bin/sh\nexec 3>>/var/lib/acme/log\ndate >&3\nexec flock -F /run/acme.up sleep infinity\n";
const CLIENT = "while :; do flock -n -s /run/acme.up true || echo $EPOCHREALTIME; sleep 0.01; done >/run/answers";

/** `install DAEMON [restart]` unpacks the whole release beside the product, and swaps the two. */
const INSTALL = `#!/bin/sh -e
sleep \${DOWNLOAD:-${DOWNLOAD_SECONDS}}
sh -c '${CHANGE}' /srv/release
cp -r /srv/release /opt/acme.new; install "/srv/$1" /opt/acme.new/daemon
if [ -e /opt/acme ]; then mv /opt/acme /opt/acme.old; fi; mv /opt/acme.new /opt/acme; rm -rf /opt/acme.old
cp /srv/unit /etc/systemd/system/acme.service
if [ "$2" ]; then systemctl restart acme; fi
`;

export const outage = () =>
  onBootedSystem((container) => {
    const root = container.root.path;
    plantRelease(root, "/srv/release");
    plant(root, {
      "/srv/unit": UNIT,
      "/srv/good": DAEMON,
      "/srv/dying": "#!/bin/sh\nexit 1\n",
      "/srv/install": { mode: 0o755, text: INSTALL },
    });
    const line = "mothball -q run acme /opt/acme --successor acme.service=acme.service -- /srv/install";
    container.sh(`DOWNLOAD=0 ${line} good; DOWNLOAD=0 ${line} good`);
    /** The longest time without an answer, in seconds. */
    const longestGap = (/** @type {string} */ command) => {
      container.sh(
        `sync; systemd-run -q -u client bash -c '${CLIENT.replace("$", "$$$$")}'; sleep 0.3; ${command}; sleep 0.3; systemctl stop client; cp /run/answers /srv`,
      );
      const times = readFileSync(`${root}/srv/answers`, "utf8").trim().split("\n").map(Number);
      return times.reduce((most, time, at) => Math.max(most, time - (times[at - 1] ?? time)), 0);
    };
    const thrice = (/** @type {string} */ command) => median([1, 2, 3].map(() => longestGap(command)));
    const alone = thrice("systemctl restart acme");
    console.log(`A restart by itself is an outage of ${alone.toFixed(2)} s`);
    row("Outage of a good upgrade, less that, s", thrice(`${line} good`) - alone, 1);
    row("  where the installer restarts the service, s", thrice(`${line} good restart`) - alone, 1);
    row("Outage where the new version dies at once, s", thrice(`! ${line} dying`), 5);
    row("  where the installer restarts the service, s", thrice(`! ${line} dying restart`), 5);
  });
