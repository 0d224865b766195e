/**
 * npm run soak [-- --states N] [--jobs N] [--from SEED] [--seed SEED]: random histories on the simulated disk, on every core.
 * With --full, it runs all of `npm test` instead, with the whole of each sweep that has only a share there.
 */
import { spawnSync } from "node:child_process";
import { availableParallelism } from "node:os";
import { parseArgs } from "node:util";
import { isMainThread, parentPort, Worker, workerData } from "node:worker_threads";
import { buildModules } from "./compile.js";
import { at, fail } from "./project.js";

const MODEL = new URL("../test/simulation/random-history.js", import.meta.url);

/** @returns {Promise<{ playHistory: (seed: number) => Counts }>} */
const histories = () => import(MODEL.href);

if (isMainThread && process.argv.includes("--full")) {
  const env = { ...process.env, MOTHBALL_SOAK: "1" };
  const tests = [at("scripts", "test.js")];
  process.exit(spawnSync(process.execPath, tests, { env, stdio: "inherit" }).status ?? 1);
}

function readOptions() {
  const text = /** @type {const} */ ({ type: "string" });
  try {
    const { values } = parseArgs({ options: { states: text, jobs: text, from: text, seed: text } });
    /** @param {keyof typeof values} name */
    const given = (name) => {
      const value = values[name];
      if (value === undefined) return undefined;
      return /^\d+$/.test(value) ? Number(value) : fail(`--${name} takes a whole number.`);
    };
    return {
      states: given("states") ?? 10_000_000,
      jobs: Math.max(1, given("jobs") ?? availableParallelism()),
      from: given("from") ?? Date.now() % 2 ** 31,
      seed: given("seed"),
    };
  } catch (error) {
    return fail(error instanceof Error ? error.message : String(error));
  }
}

/** @typedef {{ states: number, distinct: number, administered: number }} Counts */

/** @param {Counts} counts */
function inWords({ states, distinct, administered }) {
  return `${states} crash states (${distinct} distinct) and ${administered} steps with an administrator`;
}

if (isMainThread) {
  const { states, jobs, from, seed } = readOptions();
  await buildModules();
  if (seed !== undefined) {
    console.log(`Seed ${seed}: ${inWords((await histories()).playHistory(seed))}, no violation`);
    process.exit(0);
  }
  console.log(`Checking ${states} crash states from seed ${from}`);
  const checked = { states: 0, distinct: 0, administered: 0 };
  let seeds = 0;
  for (let job = 0; job < jobs; job++) {
    const worker = new Worker(new URL(import.meta.url), {
      workerData: { first: from + job, stride: jobs },
    });
    worker.on("error", (error) => fail(error.message));
    worker.on("message", (/** @type {Counts} */ counts) => {
      checked.states += counts.states;
      checked.distinct += counts.distinct;
      checked.administered += counts.administered;
      if (++seeds % 200 === 0) console.log(inWords(checked));
      if (checked.states < states) return;
      console.log(`${inWords(checked)}, from ${seeds} seeds, no violation`);
      process.exit(0);
    });
  }
} else {
  const { playHistory } = await histories();
  for (let seed = workerData.first; ; seed += workerData.stride) parentPort?.postMessage(playHistory(seed));
}
