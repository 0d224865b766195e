/** A `run` in an image, whose installer never syncs, for the power-cut suite. */
import assert from "node:assert/strict";
import { lstatSync, readFileSync } from "node:fs";
import { SAMPLE, SAMPLE_TARGETS, statesOf } from "./scratch.js";

const WANTS = "/etc/systemd/system/timers.target.wants";
const SCRIPT = "/usr/local/bin/old-notify";
const NEW = {
  "/usr/lib/systemd/system/new.timer": "[Timer]\nOnCalendar=daily\n[Install]\nWantedBy=timers.target\n",
  [SCRIPT]: "#!/bin/sh\necho the replacement\n",
};

export const HANDOVER_TREE = { ...SAMPLE, "/usr/lib/systemd/system": null, "/var/lib": null };

export function handingOver(root) {
  const files = Object.entries(NEW).flatMap(([path, text]) => [text, root.at(path)]);
  const install = ["sh", "-c", 'printf %s "$1" >"$2" && printf %s "$3" >"$4"', "sh", ...files];
  return ["run", "old", ...SAMPLE_TARGETS, "--successor", "old.timer=new.timer", "--", ...install];
}

/** Recovers, proves that exactly one notifier is whole and enabled, and names it. */
export function notifierAfterRecovery(root) {
  root.ok("recover");
  const isSealed = statesOf(root.ok("verify")).at(-1) === "sealed";
  const isEnabled = (timer) => lstatSync(root.at(`${WANTS}/${timer}`), { throwIfNoEntry: false }) !== undefined;
  assert.deepEqual([isEnabled("old.timer"), isEnabled("new.timer")], [!isSealed, isSealed]);
  for (const [path, text] of Object.entries(isSealed ? NEW : { [SCRIPT]: SAMPLE[SCRIPT].text }))
    assert.equal(readFileSync(root.at(path), "utf8"), text);
  return isSealed ? "new" : "old";
}
