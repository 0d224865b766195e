/** What is said of a record that cannot be relied on. */

import type { TransactionId } from "../src/base/names.js";
import type { RootedPath } from "../src/base/path.js";
import { type Failure, needsAttention, type Outcome } from "../src/base/problem.js";
import type { Unreadable } from "./envelope.js";

export function unreadable(id: TransactionId, path: RootedPath, { code, why }: Unreadable): Outcome<never> {
  const message = `Transaction ${id} is left untouched: ${path} ${why}.`;
  if (code === "newer-format")
    return needsAttention({ code, path, message, advice: "Upgrade mothball", command: "recover" });
  return needsAttention({ code, path, message, command: `recover --abandon ${id}` });
}

export function damage(id: TransactionId, path: RootedPath, why: string): Outcome<never> {
  return unreadable(id, path, { code: "record-damaged", why });
}

export function strayFile(path: RootedPath): Failure {
  const message = `${path} is not a record that this mothball knows; it is left as it is.`;
  return needsAttention({
    code: "record-damaged",
    path,
    message,
    advice: "Upgrade mothball if a newer one wrote it, or else move it away",
  }).error;
}

export function isUnreadable({ code }: Failure): boolean {
  return code === "record-damaged" || code === "newer-format";
}
