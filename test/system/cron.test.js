/** Debian's own cron, in a booted container. It looks at its files once a minute, so this takes up to two. */
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { CONTAINER, Container } from "../support/container.js";
import { testWith } from "../support/needs.js";
import { codesOf } from "../support/scratch.js";

const NOTIFY = "/usr/local/bin/notify";
const MINUTE_MS = 60_000;

testWith(CONTAINER, "cron stops running a retired line, and runs it again after a restore or a merge", async (t) => {
  const box = await new Container(t).boot();
  // The script stays, so that only the crontabs decide whether it runs.
  box.root.plant({
    [NOTIFY]: { mode: 0o755, text: '#!/bin/sh\necho "$1" >>/var/log/ran\n' },
    "/etc/mothball/notifiers.d/old.json": JSON.stringify({
      schemaVersion: 1,
      lines: ["/etc/crontab", "/var/spool/cron/crontabs/root"].map((path) => ({ path, contains: "notify old" })),
    }),
  });
  // No command may straddle the start of a minute.
  while (new Date().getSeconds() >= 45) await setTimeout(200);
  box.sh(`printf '* * * * * root ${NOTIFY} %s\\n' old-system stays-system >>/etc/crontab`);
  box.sh(`printf '* * * * * ${NOTIFY} %s\\n' old-user stays-user | crontab -`);
  const log = box.root.at("/var/log/ran");
  const ran = () => (existsSync(log) ? readFileSync(log, "utf8").split("\n").filter(Boolean).sort() : []);

  /** What cron runs at the next minute. The jobs that stay show when that has come. */
  async function nextMinute() {
    box.sh("rm -f /var/log/ran");
    const hasCome = () => ran().filter((job) => job.startsWith("stays")).length === 2;
    for (const deadline = Date.now() + 3 * MINUTE_MS; !hasCome(); await setTimeout(200))
      assert.ok(Date.now() < deadline, `cron ran only ${ran()}`);
    // A job that cron has started is one of its children until it ends.
    await setTimeout(1000);
    box.sh("while [ $(pgrep -cx cron) -gt 1 ]; do sleep 0.1; done");
    return ran();
  }

  // Cron has read its files by the time it first sleeps.
  box.sh("systemctl restart cron && until grep -q nanosleep /proc/$(pgrep -ox cron)/wchan; do sleep 0.1; done");
  box.mothball(0, "retire-notifier old");
  assert.deepEqual(await nextMinute(), ["stays-system", "stays-user"]);
  box.sh(`{ crontab -l; echo '* * * * * ${NOTIFY} new-user'; } | crontab -`);
  assert.deepEqual(codesOf(box.mothball(0, "restore old")), ["lines-merged"]);
  assert.deepEqual(await nextMinute(), ["new-user", "old-system", "old-user", "stays-system", "stays-user"]);
});
