/** The tour's commands, typed into one shell. With MOTHBALL_UPDATE_TOUR=1, this writes their output into the page. */
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { at } from "../../scripts/project.js";
import { PATH } from "../support/needs.js";
import { attempt, MOTHBALL, plant, scratchDirectory } from "../support/scratch.js";

const PAGE = at("docs", "tour.md");
const BLOCK = /(?<=^```console\n).*?(?=^```$)/gms;
const COMMAND = /^\$ ((?:.*\\\n)*.*)$/gm;

/** What stands in the page for each random ID, in the order that they appear. */
const IDS = ["3f9c1a7be2d04856", "a81d5e60c7f3b92c", "5b07e4d2916fa8c3", "c6e2f8093a5d17b4"];

function asInThePage(output, directory) {
  const ids = [...new Set(output.match(/\b[0-9a-f]{16}\b/g))];
  return output.replace(/\b[0-9a-f]{16}\b/g, (id) => IDS[ids.indexOf(id)]).replaceAll(directory, "/tmp");
}

function outputsOf(t, commands) {
  const [directory, bin] = [scratchDirectory(t), scratchDirectory(t)];
  plant(bin, { "/mothball": { mode: 0o755, text: `#!/bin/sh\nexec '${MOTHBALL.join("' '")}' "$@"\n` } });
  const script = ["exec 2>&1", "umask 022", ...commands.flatMap((command) => [command, "printf '\\0'"])].join("\n");
  const { stdout } = attempt(["sh", "-c", script], { cwd: directory, env: { PATH: `${bin}:${PATH}` } });
  return asInThePage(stdout, directory).split("\0");
}

test("every command of the tour prints what the page shows", (t) => {
  const page = readFileSync(PAGE, "utf8");
  const commandsIn = (block) => [...block.matchAll(COMMAND)].map(([, command]) => command);
  const outputs = outputsOf(t, page.match(BLOCK).flatMap(commandsIn));
  const replayed = page.replace(BLOCK, (block) =>
    commandsIn(block)
      .map((command) => `$ ${command}\n${outputs.shift()}`)
      .join(""),
  );
  if (process.env.MOTHBALL_UPDATE_TOUR) writeFileSync(PAGE, replayed);
  else assert.equal(replayed, page);
});
