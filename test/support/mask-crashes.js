/** The commands on masks that the kill and power-cut suites interrupt. The fields are those of crashes.js. */
import assert from "node:assert/strict";
import { readlinkSync } from "node:fs";
import { minus, picture, visible } from "./picture.js";

const UNITS = ["packaged.timer", "overridden.timer"];
const MASKS = UNITS.map((unit) => `/etc/systemd/system/${unit}`);
const RETIRE = ["retire-notifier", "masks", ...UNITS.flatMap((unit) => ["--mask", unit])];

export const MASK_TREE = {
  ...Object.fromEntries(UNITS.map((unit) => [`/usr/lib/systemd/system/${unit}`, "[Timer]\n"])),
  [MASKS[1]]: "[Timer]\n# the administrator's\n",
};

function stateOf(root, original) {
  root.ok("recover");
  const isRetired = root.ok("verify").transactions.at(-1)?.state === "retired";
  if (isRetired) {
    for (const path of MASKS) assert.equal(readlinkSync(root.at(path)), "/dev/null");
    assert.deepEqual(minus(visible(root), MASKS), minus(original, MASKS));
    root.ok("restore", "masks");
  }
  assert.deepEqual(picture(root), original);
  return isRetired ? "retired" : "home";
}

export const MASK_CRASHES = {
  "retire of masks": { prepare() {}, args: RETIRE, from: ["home"], to: "retired", stateOf },
  "restore of masks": {
    prepare: (root) => root.ok(...RETIRE),
    args: ["restore", "masks"],
    from: ["retired"],
    to: "home",
    stateOf,
  },
};
