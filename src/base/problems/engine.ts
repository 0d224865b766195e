import type { ManagerId } from "../manager-id.js";
import type { AtPath } from "./disk.js";

/** The arguments of the mothball command that gets past a problem. */
export type WayOut = readonly string[];

type Id = { id: string };
type AtParkedPath = AtPath & { parked: string };

export type Damage =
  | "checksum"
  | "syntax"
  | "fields"
  | "missing"
  | "foreign"
  | "misnamed"
  | "disordered"
  | "unclaimed"
  | "orphaned"
  | { markers: readonly string[] };

export type EngineProblems<Caused> = {
  /** Changes had begun. `wayOut` serves if the cause has none of its own. */
  "cause/unfinished": Caused & { wayOut: WayOut };
  /** Changes had begun, and all were taken back. */
  "cause/undone": Caused;
  "cause/blocked": Caused & { wayOut: WayOut };
  /** Left out by `--partial`. The first says how many were. */
  "cause/skipped": Caused & { name: string; outOf: number | null };
  "record-damaged": AtPath & Id & { why: Damage };
  "record-damaged/stray": AtPath;
  "newer-format": AtPath & Id & { version: number };
  "limit-exceeded/manifest": object;
  "unsafe-path/state": AtPath & { why: "shared" | "type" };
  "lock-busy": AtPath & { holder: string | null };
  "io-error/immovable": AtPath & { paths: readonly string[] };
  "lock-busy/run": Id & { name: string };
  "run-in-progress": Id & { name: string };
  /** Under `verify --strict`. `paths` are all the parked originals that are back. */
  "cause/back": Caused & { name: string; again: string; kind: string; paths: readonly string[] };
  "back-in-place/live": { unit: string; manager: ManagerId; name: string };
  "package-changed": AtPath & Record<"was" | "now", { name: string; version: string | null } | null>;
  signalled: object;
  "not-mounted": AtPath & { mountPoint: string };
  "not-mounted/for-good": Id;
  "claim-foreign": AtParkedPath & { reclaimable: boolean };
  "parked-missing": AtParkedPath;
  "parked-missing/link": AtPath;
  "parked-missing/claim": AtPath & Id;
  "parked-missing/moved": AtParkedPath;
  "parked-missing/lost": AtPath & Id & { name: string; abandoned: boolean };
  "parked-altered": AtParkedPath;
  "parked-altered/forced": AtPath;
  "path-occupied/above": AtPath & { blockedAt: string };
  "path-in-use/claim": AtPath & { claim: string };
  "link-rebuilt/stale": AtPath;
  reclaimed: AtPath & { from: string; preview: boolean };
  "reclaimed/from-quadlet": AtPath;
  "back-in-place/exposed": AtPath;
  /** The other transaction is retired, and masks the unit. */
  "path-in-use/mask": AtPath & Id & { name: string };
  "path-in-use/held": AtPath & Id & { name: string };
  "left-in-claim/original": AtPath & Id;
  "left-in-claim/entry": AtPath & { original: string; altered: boolean; wayOut: WayOut };
  "left-in-claim/by-hand": AtPath & { original: string };
  "left-in-claim/displaced": AtPath & Id & { name: string; reclaimable: boolean };
  "interrupted/preview": { wayOut: WayOut };
  "path-occupied": AtPath;
  "path-occupied/lines": AtPath;
  "link-rebuilt": AtPath;
  "occupant-kept": AtPath & { identical: boolean };
  "occupant-parked": AtPath & Id & { from: string | null };
  "occupant-parked/preview": AtPath;
  "metadata-changed": AtPath;
  "metadata-changed/parked": AtPath;
  "back-in-place": AtPath;
  "replacement-present": AtPath;
  "replacement-present/repeat": AtPath;
  "left-in-claim": AtPath;
  recovered: Id & {
    name: string | null;
    course: "erase" | "roll-back" | "finish-retire" | "finish-restore" | "finish-discard" | "settle" | "undo-run";
  };
  "unknown-transaction": Id;
  "already-open": { name: string; what: string; path: string | null };
  "already-retired": { name: string };
  more: { count: number; of: "transactions" | "entries" };
  "more/remarks": { count: number; code: string };
};
