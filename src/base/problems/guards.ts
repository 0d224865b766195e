import type { AtPath } from "./disk.js";
import type { Protection } from "./survey.js";

type Paths = { paths: readonly string[] };

export type GuardProblems<Caused> = {
  "usage/guard": { flag: string; text: string; why: string };
  "protected-path/guard": AtPath & { why: Protection };
  "unsupported-type/guard": AtPath;
  "limit-exceeded/guard": AtPath;
  "no-room": AtPath & { needed: number; free: number };
  "not-guarded": AtPath & Caused;
  "put-back": Paths & { preview: boolean };
  "put-back/lines": AtPath & { preview: boolean };
  "put-back/units": { stopped: readonly string[]; started: readonly string[] };
  /** With no holder, it has no copy. */
  "still-differs": AtPath & { heldBy: "package" | "other-name" | "mount" | "claim" | "writer" | "others" | null };
  "still-differs/packaged": Paths;
  "occupant-parked/installer": AtPath & { id: string; hasEarlier: boolean };
  "occupant-parked/copies": AtPath & { id: string };
  "modified-kept/not-applied": AtPath & { at: string; isEdit: boolean };
  "modified-kept/deleted": AtPath;
  "modified-kept/edited": AtPath & { name: string };
  "modified-kept/old": AtPath & { at: string; successor: string };
  "still-running/old": AtPath & { successor: string };
  "not-inherited/settings": AtPath & { at: string; name: string; keys: readonly string[] };
  "only-copy/replaced": Paths & { name: string };
  "only-copy/guarded": AtPath & { at: string; id: string; name: string };
  "process-ended/installer": { pid: number; command: string };
  "successor-failed/check": { line: string; how: string };
  "interrupted/ran-on": { id: string; name: string };
  "not-mounted/awaited": object;
  "signalled/settle": object;
  "nothing-to-do/check": { why: string };
  "not-guarded/read-only": AtPath;
  "still-differs/product": { paths: readonly string[] };
  "still-running/twice": { unit: string; successor: string };
  "target-absent/successor": { unit: string };
  "no-boot-recovery/watcher": Caused;
  "no-boot-recovery/unit": Caused;
  "no-boot-recovery/noexec": AtPath;
};
