/**
 * The build's learning, on the releases of Node that follow. conda-forge's keep Node, OpenSSL and ICU in libraries, so here those
 * are closed, and the program that loads them gets the bundle.
 */

import assert from "node:assert/strict";
import { appendFileSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { closeAll, closedCopyOf, leakOf } from "../../scripts/closure.js";
import { FUSE, inject, objectionTo } from "../../scripts/executable.js";
import { cacheHeaderOf, restampCaches, switchJitOff } from "../../scripts/jitless.js";
import { at } from "../../scripts/project.js";
import { condaNode } from "../support/conda.js";
import { testWith } from "../support/needs.js";
import { attempt, SAMPLE, SAMPLE_TARGETS, scratchDirectory, scratchRoot, sh } from "../support/scratch.js";
import { shareOf } from "../support/share.js";

for (const major of shareOf([22, 24, 26], 0, 3)) {
  testWith(
    ["micromamba", "executable"],
    `the build closes Node ${major} to its variables and its options, and it runs from its code cache with no JIT`,
    (t) => {
      const [prefix, work] = [condaNode(major), scratchDirectory(t)];
      const [node, program] = [`${prefix}/bin/node`, `${work}/bin/mothball`];
      assert.match(objectionTo(node), /links to libnode.*Node 24/);
      const config = JSON.parse(readFileSync(at("sea-config.json"), "utf8"));
      const assets = Object.fromEntries(Object.entries(config.assets).map(([name, path]) => [name, at(path)]));
      sh("mkdir", `${work}/bin`, `${work}/lib`);
      const libraries = readdirSync(`${prefix}/lib`);
      const inside = libraries.filter((name) => /^lib(?:node|crypto|ssl|icuuc|uv)\.so\.\d+$/.test(name));
      for (const name of libraries.filter((one) => !inside.includes(one)))
        symlinkSync(`${prefix}/lib/${name}`, `${work}/lib/${name}`);

      const close = (names, isFused) => {
        for (const library of inside) {
          const image = closedCopyOf(`${prefix}/lib/${library}`, names);
          if (library.startsWith("libnode")) switchJitOff(image, node);
          if (library.startsWith("libnode") && isFused) image.write(`${FUSE}:1`, image.indexOf(`${FUSE}:0`));
          writeFileSync(`${work}/lib/${library}`, image, { mode: 0o755 });
        }
      };
      // The entry point is the real one, but fails if V8 rejects the bundle's code cache.
      const checking = `{ const vm = require("node:vm"); const { Script } = vm;
      vm.Script = class extends Script { constructor(...args) { super(...args); if (this.cachedDataRejected) process.exit(9); } }; }`;
      writeFileSync(`${work}/boot.cjs`, `${checking}\n${readFileSync(at(config.main), "utf8")}`);
      sh("mkdir", `${work}/build`);
      sh("cp", at("build", "mothball.cjs"), `${work}/build`);
      assert.equal(attempt([node, at("scripts", "code-cache.js")], { cwd: work }).status, 0);
      const own = { "bundle.js": `${work}/build/bundle.js`, "bundle.cache": `${work}/build/bundle.cache` };
      writeFileSync(
        `${work}/sea.json`,
        JSON.stringify({ ...config, main: `${work}/boot.cjs`, output: `${work}/blob`, assets: { ...assets, ...own } }),
      );
      sh(node, "--experimental-sea-config", `${work}/sea.json`);
      sh("cp", node, program);
      close([], false);
      writeFileSync(
        `${work}/blob`,
        restampCaches(readFileSync(`${work}/blob`), cacheHeaderOf(node), cacheHeaderOf(program)),
      );
      appendFileSync(program, `${FUSE}:0`);
      inject(program, `${work}/blob`);
      const learnt = [];
      const fault = closeAll(node, (names) => {
        close(names, true);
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
    },
  );
}
