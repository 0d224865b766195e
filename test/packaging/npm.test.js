/** Fresh clones, and installs through npm. They need npm's registry, so they run only where every test must. */

import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { BUILD_INPUTS } from "../../scripts/compile.js";
import { at, top } from "../../scripts/project.js";
import { testWith } from "../support/needs.js";
import { attempt, MOTHBALL, plant, SAMPLE, scratchDirectory, scratchRoot, sh, statesOf } from "../support/scratch.js";
import { isSoak } from "../support/share.js";

const NEEDS = ["registry", "executable", "git", "npm"];
const env = Object.fromEntries(
  Object.entries(process.env).filter(
    ([key]) => !/^(?:npm_(?!config_(?:registry|cafile|userconfig))|NODE_TEST|INIT_CWD)/.test(key),
  ),
);

function must(cwd, ...argv) {
  const ran = attempt(argv, { cwd, env });
  assert.equal(ran.status, 0, `${argv.join(" ")}\n${ran.output}`);
  return ran.stdout;
}

/** A repository of the work tree as it is, so that uncommitted changes are tested too. */
function freshClone(t) {
  const clone = scratchDirectory(t);
  must(
    top,
    "sh",
    "-c",
    'git ls-files -zco --exclude-standard | tar --null --ignore-failed-read -T - -cf - | tar -C "$0" -xf -',
    clone,
  );
  must(
    clone,
    "sh",
    "-c",
    "git init -q && git add . && git -c user.name=test -c user.email=test@invalid commit -qm test",
  );
  return clone;
}

function checkInstalled(t, bin) {
  const root = scratchRoot(t, SAMPLE);
  assert.deepEqual(
    statesOf(JSON.parse(must("/", `${bin}/retire-notifier`, "old", "old.timer", "--root", root.path, "--json"))),
    ["retired"],
  );
  assert.match(must("/", `${bin}/mothball`, "restore", "old", "--root", root.path), /^restored/);
}

testWith(
  NEEDS,
  "a fresh clone runs the demo, builds the same bytes, and packs a tarball that installs without scripts",
  (t) => {
    const clone = freshClone(t);
    assert.equal(must(clone, "npm", "run", "demo").match(/exactly as it was/g).length, 2);
    sh("cmp", MOTHBALL[0], `${clone}/dist/mothball`);
    const [packed, prefix] = [scratchDirectory(t), scratchDirectory(t)];
    must(clone, "npm", "pack", "--pack-destination", packed);
    must(
      "/",
      "npm",
      "install",
      "--global",
      "--prefix",
      prefix,
      "--ignore-scripts",
      `${packed}/${readdirSync(packed)[0]}`,
    );
    assert.ok(existsSync(`${prefix}/lib/node_modules/mothball/dist/mothball`));
    checkInstalled(t, `${prefix}/bin`);
  },
);

/** Each builds once more, so they are left to the soak. */
const FROM_GIT = [
  [["--global"], "bin"],
  [["--global", "--ignore-scripts", "--install-links"], "bin"],
  [["--ignore-scripts"], "node_modules/.bin"],
];

for (const [flags, bin] of isSoak ? FROM_GIT : []) {
  testWith(NEEDS, `npm install ${flags.join(" ")} from a git URL gives a working mothball`, (t) => {
    const prefix = scratchDirectory(t);
    must(prefix, "npm", "install", "--prefix", prefix, ...flags, `git+file://${freshClone(t)}`);
    checkInstalled(t, `${prefix}/${bin}`);
  });
}

testWith(["executable"], "a missing compiler or an unusable Node gets one sentence", (t) => {
  const copy = scratchDirectory(t);
  for (const name of BUILD_INPUTS) sh("cp", "-r", at(name), copy);
  const answering = (answer) => ({ mode: 0o755, text: `#!/bin/sh\necho '${JSON.stringify(answer)}'\n` });
  plant(copy, { "/shared": answering(["22.9.0", "true"]), "/old": answering(["18.19.0", "false"]) });
  for (const [args, extra, says] of [
    [[], { CC: "/absent/cc" }, /needs a C compiler/],
    [["--node", `${copy}/shared`], {}, /links to libnode/],
    [["--node", `${copy}/old`], {}, /is Node 18/],
    [["--node", "/absent/node"], {}, /not a Node that runs/],
  ]) {
    const { status, output } = attempt([process.execPath, `${copy}/scripts/build.js`, ...args], {
      env: { ...env, ...extra },
    });
    assert.deepEqual([status, output.trim().split("\n").length], [1, 1], output);
    assert.match(output, says);
  }
});
