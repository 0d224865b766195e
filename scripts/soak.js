/** npm run soak [-- --states N] [--jobs N] [--from SEED] [--seed SEED]: random histories on the simulated disk, on every core. */
import { availableParallelism } from "node:os";
import { parseArgs } from "node:util";
import { isMainThread, parentPort, Worker, workerData } from "node:worker_threads";
import { buildModules } from "./compile.js";
import { fail } from "./project.js";

const histories = () => import("../test/simulation/random-history.js");

function readOptions() {
  const options = Object.fromEntries(["states", "jobs", "from", "seed"].map((name) => [name, { type: "string" }]));
  try {
    const given = Object.entries(parseArgs({ options }).values).map(([name, text]) => [
      name,
      /^\d+$/.test(text) ? Number(text) : fail(`--${name} takes a whole number.`),
    ]);
    return { states: 1e6, jobs: availableParallelism(), from: Date.now() % 2 ** 31, ...Object.fromEntries(given) };
  } catch (error) {
    return fail(error.message);
  }
}

if (isMainThread) {
  const { states, jobs, from, seed } = readOptions();
  await buildModules();
  if (seed !== undefined) {
    console.log(`Seed ${seed}: ${(await histories()).playHistory(seed)} crash states, no violation`);
    process.exit(0);
  }
  console.log(`Checking ${states} crash states from seed ${from}`);
  let [checked, seeds] = [0, 0];
  for (let job = 0; job < Math.max(1, jobs); job++) {
    const worker = new Worker(new URL(import.meta.url), {
      workerData: { first: from + job, stride: Math.max(1, jobs) },
    });
    worker.on("error", (error) => fail(error.message));
    worker.on("message", (count) => {
      checked += count;
      if (++seeds % 1000 === 0) console.log(`${checked} crash states`);
      if (checked < states) return;
      console.log(`${checked} crash states from ${seeds} seeds, no violation`);
      process.exit(0);
    });
  }
} else {
  const { playHistory } = await histories();
  for (let seed = workerData.first; ; seed += workerData.stride) parentPort.postMessage(playHistory(seed));
}
