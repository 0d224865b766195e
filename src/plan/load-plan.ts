/** Where plans come from. `--plan` is the caller's own file; a default plan is inside the root. */

import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { bytesOf } from "../base/bytes.js";
import { MAX_PLAN_BYTES, READ_CHUNK_BYTES } from "../base/limits.js";
import type { NotifierName } from "../base/names.js";
import { rooted } from "../base/path.js";
import { fail, type Outcome } from "../base/result.js";
import type { Root } from "../disk/root.js";
import type { Plan } from "./plan.js";
import { readPlan } from "./read-plan.js";

function thrownErrno(error: unknown): string {
  return String((error as NodeJS.ErrnoException).code);
}

/** Null past the limit. */
function readAll(fd: number, pause: () => void): Buffer | null {
  if (fstatSync(fd).size > MAX_PLAN_BYTES) return null;
  const chunk = Buffer.allocUnsafe(READ_CHUNK_BYTES);
  const parts: Buffer[] = [];
  for (let total = 0; total <= MAX_PLAN_BYTES; ) {
    try {
      const length = readSync(fd, chunk);
      if (length === 0) return Buffer.concat(parts);
      parts.push(Buffer.from(chunk.subarray(0, length)));
      total += length;
    } catch (error) {
      // The caller may have left standard input non-blocking.
      if (!["EAGAIN", "EINTR"].includes(thrownErrno(error))) throw error;
      pause();
    }
  }
  return null;
}

export function loadPlanFile(file: string, pause: () => void): Outcome<Plan> {
  const label = file === "-" ? "on standard input" : file;
  let bytes: Buffer | null;
  try {
    const fd = file === "-" ? 0 : openSync(bytesOf(file), "r");
    try {
      bytes = readAll(fd, pause);
    } finally {
      if (fd !== 0) closeSync(fd);
    }
  } catch (error) {
    return fail({ is: "plan-not-found", path: file, label, errno: thrownErrno(error) });
  }
  return bytes === null ? fail({ is: "limit-exceeded/plan-size", path: file, label }) : readPlan(bytes, file, label);
}

export function loadDefaultPlan(root: Root, name: NotifierName): Outcome<Plan> {
  const paths = root.domain.plans.map((directory) => rooted(`${directory}/${name}.json`));
  for (const path of paths) {
    const found = root.follow(path);
    if (!found.ok) return found;
    if (found.value.end === null) continue;
    if (found.value.end.size > MAX_PLAN_BYTES) return fail({ is: "limit-exceeded/plan-size", path, label: path });
    const bytes = root.readFile(path, MAX_PLAN_BYTES);
    if (!bytes.ok) return bytes;
    return bytes.value === null ? fail({ is: "plan-invalid/type", path }) : readPlan(bytes.value, path);
  }
  return fail({ is: "plan-not-found/default", path: paths[0] ?? "", tried: paths });
}
