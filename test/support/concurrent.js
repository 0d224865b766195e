import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { PATH } from "./needs.js";
import { defer } from "./scratch.js";

/** Starts a process that is killed when the test ends, if it has not ended. `ended` gives its status and output. */
export function start(t, argv, options = {}) {
  const child = spawn(argv[0], argv.slice(1), { env: { PATH }, ...options });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    child[name]?.on("data", (chunk) => {
      output[name] += chunk;
    });
  }
  const ended = once(child, "close").then(([status, signal]) => ({ status, signal, ...output }));
  defer(t, () => child.kill("SIGKILL") && ended);
  return { child, output, ended };
}

export async function until(condition, what = String(condition)) {
  for (let tries = 0; tries < 1200; tries++) {
    const value = condition();
    if (value) return value;
    await sleep(50);
  }
  throw new Error(`gave up waiting for ${what}`);
}
