/** Crash checks that involve more than one command, or another program's unsynced writes. */
import assert from "node:assert/strict";
import { killPoints, observe } from "./checker.js";
import { CRONTAB, crontab, JOB, RETIRE_LINES, WHOLE, withCrontab } from "./lines-scenarios.js";
import { Machine } from "./machine.js";
import { fresh, RETIRE, SCRIPT, SCRIPT_TEXT } from "./scenarios.js";

export function cutWithUnsyncedTwin(hook) {
  const cases = [
    [RETIRE, { [SCRIPT]: { text: SCRIPT_TEXT, mode: 0o755 } }, /^\/usr\/local\/bin\/old-notify$/, SCRIPT_TEXT],
    [
      "retire-notifier old --plan tree",
      { "/opt/old": { directory: true, mode: 0o750 }, "/opt/old/lib/data": "data" },
      /^\/opt\/old\/lib\/data$/,
      "data",
    ],
  ];
  for (const [retire, twin, path, text] of cases) {
    const { killed, end, report } = killPoints(fresh().must(retire).plant(twin), "restore old", hook);
    assert.equal(report.status, 0);
    for (const point of [...killed, end]) {
      for (const storage of point.storage.everyPowerCut()) {
        assert.equal(point.afterPowerCut(storage).must("restore old --replace").find(path)[0]?.[1].data, text);
      }
    }
  }
}

/** Someone puts the lines back just before the restore, by a new file and a rename, and does so again during it. */
export function cutWithUnsyncedLines(hook) {
  const putBack = (machine) => machine.plant({ [CRONTAB]: crontab(WHOLE) });
  let moved = false;
  const savesAgain = (call, args, disk) => {
    if (moved && call !== "sync") putBack(new Machine(disk.storage));
    moved = call === "sync" && args[1] === "undo: move";
    return hook?.(call, args, disk);
  };
  const { killed, end, report } = killPoints(putBack(withCrontab().must(RETIRE_LINES)), "restore old", savesAgain);
  assert.equal(report.status, 0);
  for (const point of [...killed, end]) {
    for (const storage of point.storage.everyPowerCut()) {
      const [[, { data }]] = point
        .afterPowerCut(storage)
        .must("restore old --replace")
        .find(/^\/etc\/crontab$/);
      assert.ok(data.includes(JOB), data);
    }
  }
}

/** `first` is killed at every point, then `later` succeeds, then the power is cut: all must be as `later` left it. */
export function killThenOtherWork(hook) {
  const retired = () => fresh().must(RETIRE);
  const cases = [
    [retired, "restore old", RETIRE],
    [retired, "restore old", "retire-notifier other --plan small"],
    [fresh, RETIRE, "seal old"],
    [fresh, RETIRE, "restore old"],
    [retired, "seal old", "restore old"],
    [retired, "seal old", "restore old --sealed"],
    [retired, "seal old", "gc --older-than 0s --apply"],
    [fresh, "seal old", RETIRE],
  ];
  for (const [start, first, later] of cases) {
    for (const point of killPoints(start(), first, hook).killed) {
      assert.equal(point.run(later, hook).status, 0, `${first}, then ${later}`);
      point.systemd = null;
      const acknowledged = observe(point);
      for (const storage of point.storage.everyPowerCut())
        assert.equal(observe(point.afterPowerCut(storage)), acknowledged, `${first}, then ${later}`);
    }
  }
}
