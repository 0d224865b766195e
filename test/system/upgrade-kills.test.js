/** An upgrade on a booted system, killed at each writing call and each call to systemd. Nobody helps it afterwards. */

import assert from "node:assert/strict";
import { until } from "../support/concurrent.js";
import { CONTAINER, Container } from "../support/container.js";
import { testWith } from "../support/needs.js";
import { addProduct, expectVersion, TARGETS } from "../support/product.js";
import { pointsOf, withFewerCopies } from "../support/run-kills.js";
import { isSoak, shareWithLast } from "../support/share.js";

/** Without it the watcher would be done before the power is cut. It may have begun, and is then cut short too. */
const FREEZE = "for pid in $(pgrep -f ' recover --[w]atch '); do kill -STOP $pid; done";

for (const reboots of [false, true]) {
  testWith(
    CONTAINER,
    `an upgrade that is killed anywhere leaves exactly one version, ${reboots ? "after a reboot" : "within seconds"}`,
    async (t) => {
      const box = await new Container(t, reboots ? "trixie" : "bookworm").boot();
      addProduct(box);
      const upgrade = (version) => `run ${TARGETS} --settle 0 -- /srv/install ${version}`;
      const last = () => Number(box.sh("ls /var/lib/mothball/seals | sort -n | tail -1").split(".")[0]);
      let version = 1;
      /** The calls are counted, so every upgrade must find the same: one kept version, which it drops. */
      const reset = () => {
        box.mothball(0, "discard acme --force");
        box.mothball(0, upgrade(++version));
      };
      box.mothball(0, upgrade(version));
      reset();
      const all = pointsOf(box, upgrade(++version));
      const points = shareWithLast(withFewerCopies(all), reboots ? 2 : 0, 16);
      const outcomes = points.map(() => null);
      for (const [at, { call, nth, line }] of points.entries()) {
        reset();
        const seal = last();
        const killed = `strace -o /dev/null -e inject=${call}:signal=KILL:when=${nth} mothball ${upgrade(version + 1)}`;
        const ran = box.attempt(
          reboots ? `${killed} & wait $!; status=$?; ${FREEZE}; exit $status` : `${killed}; exit $?`,
        );
        assert.equal(ran.status, 137, `${line}\n${ran.output}`);
        if (reboots) await box.cutPower().then(() => box.boot());
        await until(
          () =>
            box.sh("ls /var/lib/mothball/pending; systemctl list-units --all --plain --no-legend 'mothball-watch*'") ===
            "",
          line,
        );
        outcomes[at] = last() > seal ? "new" : "previous";
        if (outcomes[at] === "new") version++;
        expectVersion(box, version, { where: line });
      }
      assert.match(outcomes.join(" "), isSoak ? /^(?:previous ){20,}(?:new ?)+$/ : /^(?:previous ){2,}(?:new ?)+$/);
      t.diagnostic(`${points.length} kills, of ${all.length} calls`);
    },
  );
}
