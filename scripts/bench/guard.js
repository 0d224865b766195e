/** Guarding a tree, beside `cp -a` and `sync`. */
import { randomBytes } from "node:crypto";
import { appendFileSync, rmSync } from "node:fs";
import { tool } from "../project.js";
import { plant } from "../sample.js";
import { peakMemory, ratio, row, run, takeTurns } from "./measure.js";
import { mothball, newRoot } from "./roots.js";

const TREE = "/opt/acme";

/**
 * @param {number} count
 * @returns {(root: string) => void}
 */
const files = (count) => (root) => {
  for (let number = 0; number < count; number++)
    plant(root, { [`${TREE}/${Math.floor(number / 500)}/${number}`]: randomBytes(4096) });
};

/** @param {string} root */
function gibibyte(root) {
  plant(root, { [TREE]: null });
  for (let count = 0; count < 16; count++) appendFileSync(`${root}${TREE}/large`, randomBytes(2 ** 26));
}

/**
 * @param {string} what
 * @param {(root: string) => void} fill
 */
function measure(what, fill) {
  const root = newRoot();
  fill(root);
  // A file that has only just changed is read again at the seal, and an installed product's has not.
  tool("sleep", ["4"]);
  /** @param {string} script */
  const shell = (script) => () => {
    rmSync(`${root}/copy`, { recursive: true, force: true });
    return { argv: ["sh", "-c", script, `${root}${TREE}`, `${root}/copy`] };
  };
  /** @param {string} script */
  const guarding = (script) => mothball(root, "run", "acme", "--guard", TREE, "--", "sh", "-c", script);
  const runs = takeTurns(3, {
    copy: shell('cp -a "$0" "$1" && sync'),
    untilCommand: () => ({ argv: ["sh", "-c", '"$@"; test $? = 137', "sh", ...guarding("kill -KILL $PPID").argv] }),
    whole() {
      run(mothball(root, "recover"));
      return guarding("true");
    },
    copyAndDelete: shell('cp -a "$0" "$1" && sync && rm -r "$1" && sync'),
  });
  ratio(`Guard ${what}, until the command starts / cp -a, sync`, runs.untilCommand, runs.copy, 1.5);
  ratio("  the whole run / the same, and rm -r, sync", runs.whole, runs.copyAndDelete, 1.5);
  row("  memory, MB", peakMemory(guarding("true")), 400);
  rmSync(root, { recursive: true });
  return runs.whole;
}

export function guard() {
  const once = measure("10,000 files", files(10_000));
  ratio("  100,000 / 10,000", measure("100,000 files", files(100_000)), once, 12);
  measure("1 GiB", gibibyte);
}
