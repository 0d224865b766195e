/** What a retirement records of the OLD of a successor, and which of its links it parks. No systemd takes part. */
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { codesOf, digest, pathsOf, scratchRoot } from "../support/scratch.js";

const ETC = "/etc/systemd/system";
const VENDOR = "/usr/lib/systemd/system/old.timer";
const OWN = `${ETC}/old.timer`;
const LINK = `${ETC}/timers.target.wants/old.timer`;
const INIT = "/etc/init.d/old";
const program = { text: "#!/bin/sh\n", mode: 0o755 };
const UID = process.getuid();

function standings(root) {
  const { handovers } = JSON.parse(readFileSync(root.record("manifest.json"), "utf8")).body;
  return handovers.map(({ audience, standing }) => `${audience} ${standing}`);
}

const alias = { [`${ETC}/alias.timer`]: { link: VENDOR } };
const runlevels = (name) => ({
  [`/etc/rc2.d/${name}`]: { link: "../init.d/old" },
  "/etc/rc0.d/K01old": { link: "../init.d/old" },
});

/** In each tree, what is `parked` must move and what is in `stays` must not. */
for (const [what, old, standing, parked, stays = {}] of [
  ["an enabled unit", "old.timer", "enabled", { [OWN]: "x", [LINK]: { link: OWN } }],
  ["a disabled unit", "old.timer", "disabled", { [OWN]: "x" }],
  [
    "a unit that is enabled only until the next boot",
    "old.timer",
    "disabled",
    { [OWN]: "x" },
    { "/run/systemd/system/timers.target.wants/old.timer": { link: OWN } },
  ],
  ["an enabled packaged unit", "old.timer", "enabled", { [LINK]: { link: VENDOR }, ...alias }, { [VENDOR]: "x" }],
  ["a disabled packaged unit", "old.timer", "disabled", {}, { [VENDOR]: "x" }],
  [
    "a masked unit",
    "old.timer",
    "disabled",
    { [LINK]: { link: VENDOR } },
    { [VENDOR]: "x", [OWN]: { link: "/dev/null" } },
  ],
  ["an absent unit", "old.timer", "absent", {}],
  ["a path with no file, behind which the replacement waits", OWN, "absent", {}, { [VENDOR]: "x" }],
  [
    "one instance",
    "old@a.timer",
    "enabled",
    { [`${ETC}/timers.target.wants/old@a.timer`]: { link: `${ETC}/old@.timer` } },
    { [`${ETC}/old@.timer`]: "x", [`${ETC}/timers.target.wants/old@b.timer`]: { link: `${ETC}/old@.timer` } },
  ],
  ["a crontab with a job", "/etc/cron.d/old", "enabled", { "/etc/cron.d/old": "@daily root /opt/old\n" }],
  [
    "a crontab with its job commented out",
    "/etc/cron.d/old",
    "disabled",
    { "/etc/cron.d/old": "#@daily root /opt/old\n" },
  ],
  ["a daily script", "/etc/cron.daily/old", "enabled", { "/etc/cron.daily/old": program }],
  [
    "a daily script that is not executable",
    "/etc/cron.daily/old",
    "disabled",
    { "/etc/cron.daily/old": "#!/bin/sh\n" },
  ],
  [
    "an init script that starts at boot",
    INIT,
    "enabled",
    { [INIT]: program, ...runlevels("S01old") },
    { "/etc/rc2.d/S01bold": { link: "../init.d/bold" } },
  ],
  ["an init script that was disabled", INIT, "disabled", { [INIT]: program, ...runlevels("K01old") }],
]) {
  test(`${what} is recorded as ${standing}, with the links that could start it parked`, (t) => {
    const root = scratchRoot(t, { ...parked, ...stays });
    const report = root.ok("retire-notifier", "old", "--successor", `${old}=new.timer`);
    assert.deepEqual([standings(root), pathsOf(report)], [[`system ${standing}`], Object.keys(parked).sort()]);
    assert.equal(codesOf(report).includes("target-absent"), standing === "absent");
  });
}

test("an init script without a successor leaves its runlevel links, unless they are listed", (t) => {
  const root = scratchRoot(t, { [INIT]: program, ...runlevels("S01old") });
  assert.deepEqual(pathsOf(root.ok("retire-notifier", "old", INIT, "/etc/rc0.d/K01old")), [INIT, "/etc/rc0.d/K01old"]);
});

test("an OLD that --if-modified keep leaves alone is recorded as kept, and a repeat knows it", (t) => {
  const root = scratchRoot(t, { [OWN]: "edited", [LINK]: { link: OWN } });
  const plan = root.plan(t, {
    units: [{ name: "old.timer", sha256: digest("x") }],
    successors: { "old.timer": "new.timer" },
  });
  const retire = ["retire-notifier", "old", ...plan, "--if-modified", "keep"];
  assert.deepEqual([pathsOf(root.ok(...retire)), standings(root)], [[], ["system kept"]]);
  assert.deepEqual(codesOf(root.ok(...retire)), ["already-retired"]);
  assert.equal(
    root.exits(2, "retire-notifier", "old", "--successor", "old.timer=other.timer").error.code,
    "already-open",
  );
});

const HOME = { "/etc/passwd": `me:x:${UID}:0::/home/me:/bin/sh\n` };
const UNITS = "/home/me/.config/systemd/user";

test("a packaged user unit is known by its name, for all users and for each who enabled it", (t) => {
  const [unit, link] = ["/usr/lib/systemd/user/old.timer", `${UNITS}/timers.target.wants/old.timer`];
  const root = scratchRoot(t, { ...HOME, [unit]: "x", [link]: { link: unit } });
  const report = root.ok("retire-notifier", "old", "--successor", "old.timer=new.timer");
  assert.deepEqual([standings(root), pathsOf(report)], [["users disabled", `${UID} enabled`], [link]]);
});

test("an OLD under ~/ is each user's own, and is kept where its home was skipped", (t) => {
  const old = "~/.config/systemd/user/old.timer";
  for (const [text, standing] of [
    ["x", "disabled"],
    ["edited", "kept"],
  ]) {
    const root = scratchRoot(t, { ...HOME, [`${UNITS}/old.timer`]: text });
    root.ok(
      "retire-notifier",
      "old",
      ...root.plan(t, { units: [{ path: old, sha256: digest("x") }], successors: { [old]: "new.timer" } }),
    );
    assert.deepEqual(standings(root), [`${UID} ${standing}`]);
  }
});
