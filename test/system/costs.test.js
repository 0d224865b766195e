/** What an upgrade and a retirement ask of systemd and of the disk, counted so that it cannot creep up. */

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { CONTAINER, Container } from "../support/container.js";
import { testWith } from "../support/needs.js";
import { SAMPLE, SAMPLE_TARGETS } from "../support/scratch.js";

testWith(CONTAINER, "a retirement, a swap and an upgrade make no more calls than they did", async (t) => {
  const box = new Container(t);
  box.root.plant({
    ...SAMPLE,
    "/srv/new.timer": SAMPLE["/etc/systemd/system/old.timer"],
    "/srv/new.service": "[Service]\nExecStart=/bin/true\n",
  });
  await box.boot();
  box.sh("cp /usr/bin/mothball /srv/mothball; mothball seal other; systemctl start old.timer");
  const costOf = (line) => {
    box.sh(`strace -f -s 200 -o /srv/trace -e trace=execve,fsync,syncfs ${line}`);
    const trace = readFileSync(box.root.at("/srv/trace"), "utf8");
    const count = (pattern) => trace.match(pattern)?.length ?? 0;
    return {
      calls: count(/execve\("\/usr\/bin\/system(?:ctl|d-run)"/g),
      reloads: count(/"daemon-reload"/g),
      syncs: count(/ (?:fsync|syncfs)\(/g),
    };
  };
  const swap = (program, version) =>
    `${program} run new ${SAMPLE_TARGETS.join(" ")} --successor old.timer=new.timer -- sh -c 'cp /srv/new.* /etc/systemd/system; echo "# ${version}" >>/etc/systemd/system/new.timer'`;
  const retirement = costOf(`mothball retire-notifier old ${SAMPLE_TARGETS.join(" ")}`);
  box.mothball(0, "restore old");
  const [first, , upgrade, , unpackaged] = ["", "", "", "/srv/", "/srv/"].map((at, version) =>
    costOf(swap(`${at}mothball`, version)),
  );
  const costs = { retirement, first, upgrade, unpackaged };
  t.diagnostic(JSON.stringify(costs));
  const most = {
    retirement: { calls: 6, reloads: 1, syncs: 21 },
    first: { calls: 13, reloads: 1, syncs: 79 },
    upgrade: { calls: 10, reloads: 1, syncs: 46 },
    unpackaged: { calls: 10, reloads: 1, syncs: 61 },
  };
  for (const [name, cost] of Object.entries(costs))
    for (const [what, count] of Object.entries(cost))
      assert.ok(count > 0 && count <= most[name][what], `${name}: ${count} ${what}`);
  assert.equal(
    box.sh("journalctl -q -t mothball -g 'Nothing to recover' || :"),
    "",
    "no watcher has started a second mothball",
  );
});
