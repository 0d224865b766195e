import type { By } from "../../journal/manifest.js";
import { MAX_FILE_NAME_BYTES } from "../base/limits.js";
import type { Milestone } from "../engine/state/context.js";
import { printable } from "./quote.js";

/** Facility `user`, level `notice`. */
const PRIORITY = 13;
/** Enough to recognise a notifier by, and short enough for any system log. */
const MAX_PATHS = 8;

export function byWords({ uid, sudoUser, package: name }: By): string {
  const user = uid === null ? [] : [`user ${uid}${sudoUser === null ? "" : ` (sudo by ${sudoUser})`}`];
  return [...user, ...(name === null ? [] : [`the package ${name}`])].join(", for ");
}

export function logLine({ became, name, id, entries }: Milestone, by: By): string {
  const paths = entries.slice(0, MAX_PATHS).map(({ path }) => path.slice(0, MAX_FILE_NAME_BYTES));
  const more = entries.length > MAX_PATHS ? [`and ${entries.length - MAX_PATHS} more`] : [];
  const what = entries.length === 0 ? "" : `: ${[...paths, ...more].join(", ")}`;
  return `<${PRIORITY}>mothball: ${printable(`${became} ${name ?? "?"}${id === null ? "" : ` uid:${id}`} by ${byWords(by)}${what}`)}`;
}
