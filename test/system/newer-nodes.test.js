/**
 * The build's learning, on the releases of Node that follow. conda-forge's keep Node, OpenSSL and ICU in libraries, so here those
 * are closed, and the program that loads them gets the bundle.
 */

import assert from "node:assert/strict";
import { appendFileSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { closeAll, closedCopyOf, leakOf } from "../../scripts/closure.js";
import { FUSE, inject, objectionTo } from "../../scripts/executable.js";
import { at } from "../../scripts/project.js";
import { condaNode } from "../support/conda.js";
import { testWith } from "../support/needs.js";
import { attempt, SAMPLE, SAMPLE_TARGETS, scratchDirectory, scratchRoot, sh } from "../support/scratch.js";
import { shareOf } from "../support/share.js";

for (const major of shareOf([22, 24, 26], 2, 3)) {
  testWith(["micromamba", "executable"], `the build closes Node ${major} to its variables and its options`, (t) => {
    const [prefix, work] = [condaNode(major), scratchDirectory(t)];
    const [node, program] = [`${prefix}/bin/node`, `${work}/bin/mothball`];
    assert.match(objectionTo(node), /links to libnode.*Node 24/);
    const config = JSON.parse(readFileSync(at("sea-config.json"), "utf8"));
    const assets = Object.fromEntries(Object.entries(config.assets).map(([name, path]) => [name, at(path)]));
    writeFileSync(
      `${work}/sea.json`,
      JSON.stringify({ ...config, main: at(config.main), output: `${work}/blob`, assets }),
    );
    sh(node, "--experimental-sea-config", `${work}/sea.json`);
    sh("mkdir", `${work}/bin`, `${work}/lib`);
    sh("cp", node, program);
    appendFileSync(program, `${FUSE}:0`);
    inject(program, `${work}/blob`);
    const libraries = readdirSync(`${prefix}/lib`);
    const inside = libraries.filter((name) => /^lib(?:node|crypto|ssl|icuuc|uv)\.so\.\d+$/.test(name));
    for (const name of libraries.filter((one) => !inside.includes(one)))
      symlinkSync(`${prefix}/lib/${name}`, `${work}/lib/${name}`);

    const learnt = [];
    const fault = closeAll(node, (names) => {
      for (const library of inside) {
        const image = closedCopyOf(`${prefix}/lib/${library}`, names);
        if (library.startsWith("libnode")) image.write(`${FUSE}:1`, image.indexOf(`${FUSE}:0`));
        writeFileSync(`${work}/lib/${library}`, image, { mode: 0o755 });
      }
      const leak = leakOf(program, node);
      learnt.push(...(leak?.names ?? []));
      return leak;
    });
    assert.equal(fault, null);
    assert.ok(learnt.includes("NODE_REPL_EXTERNAL_MODULE"));
    const root = scratchRoot(t, SAMPLE);
    const words = ["--experimental-config-file=/none", "--env-file=/none"];
    const ran = attempt([
      program,
      "-q",
      "--root",
      root.path,
      "run",
      "old",
      ...SAMPLE_TARGETS,
      "--",
      "/bin/echo",
      ...words,
    ]);
    assert.deepEqual([ran.status, ran.output], [0, `${words.join(" ")}\n`]);
    t.diagnostic(`learnt ${learnt.join(", ")}`);
  });
}
