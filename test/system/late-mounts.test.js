/** A power cut during COMMAND, where the product's file system is not there when the boot recovers. */
import assert from "node:assert/strict";
import { until } from "../support/concurrent.js";
import { CONTAINER, Container } from "../support/container.js";
import { testWith } from "../support/needs.js";
import { addProduct, expectVersion, TARGETS } from "../support/product.js";
import { codesOf } from "../support/scratch.js";
import { warningsOf } from "../support/units.js";

const LINE = `run ${TARGETS} --data /opt/data --settle 0 --`;

/** /opt is mounted, as with `nofail`, only once there is a file /run/disk. */
async function cutOff(t, program) {
  const box = await new Container(t).boot();
  addProduct(box);
  box.install({
    "disk.service":
      "[Unit]\nDefaultDependencies=no\n[Service]\nType=oneshot\nExecStart=/bin/mount --bind /srv/disk /opt\n",
    "disk.path": "[Path]\nPathExists=/run/disk\n[Install]\nWantedBy=multi-user.target\n",
    "disk.service.d/stay.conf": "[Service]\nRemainAfterExit=yes\n",
    "/srv/disk/data/rows": "1\n",
  });
  box.sh("systemctl -q enable disk.path; systemctl start disk");
  if (program !== "mothball")
    box.sh(
      `cp /usr/bin/mothball ${program}; rm /usr/lib/systemd/system/mothball-recover.service /usr/lib/systemd/system/*/mothball-recover.service`,
    );
  box.sh(`${program} ${LINE} /srv/install 1`);
  box.sh(`systemd-run -q ${program} ${LINE} sh -c '/srv/install 2; echo 2 >>/opt/data/rows; : >/run/up; sleep 1000'`);
  await until(() => box.attempt("test -e /run/up").status === 0);
  await box.cutPower();
  return box;
}

for (const program of ["mothball", "/srv/mothball"])
  testWith(CONTAINER, `${program} undoes the install by itself once a late file system is there`, async (t) => {
    const box = await (await cutOff(t, program)).boot();
    assert.equal(box.mothball(3, "status").error.code, "not-mounted");
    box.sh(": >/run/disk");
    await until(
      () => box.sh("ls /var/lib/mothball/pending; systemctl list-units --plain --no-legend 'mothball-watch*'") === "",
    );
    expectVersion(box, 1);
    assert.equal(box.sh("cat /opt/data/rows"), "1");
  });

testWith(CONTAINER, "once the machine has run on, nothing but a request undoes the install", async (t) => {
  const box = await (await cutOff(t, "mothball")).boot();
  box.sh("systemctl stop 'mothball-watch-*'; systemctl start disk; systemctl restart acme; echo 3 >>/opt/data/rows");
  const expectUntouched = (where) =>
    assert.equal(box.sh("cat /opt/data/rows /etc/acme/config"), "1\n2\n3\nSETTING=20", where);
  for (const [status, line] of [
    [0, "run other --guard /srv/other -- true"],
    [0, "seal other"],
    [3, "gc --older-than 1d --apply"],
    [3, "status"],
    [3, `${LINE} /srv/install 3`],
  ]) {
    const report = box.mothball(status, line);
    assert.match(
      [report.error, ...warningsOf(report, "interrupted")].find(Boolean).next,
      /--abandon \w+\..*: mothball recover$/,
      line,
    );
    expectUntouched(line);
  }
  box.attempt("systemctl restart mothball-recover");
  expectUntouched("the boot unit, started again");
  await box.cutPower();
  box.root.plant({ "/etc/fstab": "/srv/disk /opt none bind\n" });
  await box.boot();
  expectUntouched("a later boot");
  const report = box.mothball(0, "recover");
  box.sh("systemctl reset-failed mothball-recover");
  expectVersion(box, 1);
  assert.deepEqual(
    [
      box.sh("cat /opt/data/rows"),
      box.sh(`cat ${warningsOf(report, "data-rewound")[0].keptAt}/rows`),
      codesOf(report).includes("put-back"),
    ],
    ["1", "1\n2\n3", true],
  );
});
