/** Takes the steps of recovery/lines.ts, one look at a time, until the lines are back and the claim is clear. */

import { concurrentName, type LinesEntry, piecesOf, swapFor } from "../../../../journal/lines.js";
import {
  isOccupied,
  type LinesObservation,
  type LinesStep,
  nextStep,
  takesAltered,
} from "../../../../recovery/lines.js";
import { type Sha256, sha256 } from "../../../base/digest.js";
import { type FileName, nameOf } from "../../../base/path.js";
import { errnoOf, expect, fail, OK, type Outcome, ok } from "../../../base/result.js";
import { syncListed } from "../../../disk/tree.js";
import type { Work } from "../../kind.js";
import { setAside } from "../../set-aside.js";
import type { ClaimedSite } from "../../sites.js";
import { hasEveryLine } from "../select/select.js";
import { readLines } from "../text.js";
import { exchange, giveBack } from "./exchange.js";
import { type Look, look } from "./observe.js";
import { buildVersion, readVersion, versionOf } from "./version.js";

/** A file that changes under this many attempts in a row is not going to hold still. */
const MAX_ATTEMPTS = 20;
/** A writer who has kept the file open through this many is not about to close it. */
const PATIENCE = 10;
/** Longer than any one edit takes. */
const PAUSE_MS = 25;
/** The longest way through the table, with room to spare. */
const STEPS_AN_ATTEMPT = 8;

/** These delete what the path used to hold, so they wait until the path is durable. */
const isTidying = (step: LinesStep, { swapped }: LinesObservation): boolean =>
  step === "drop-original" || step === "set-concurrent-aside" || swapped === "spent";

export class PutBack {
  #attempts = 0;

  constructor(
    private readonly work: Work,
    private readonly site: ClaimedSite,
    private readonly entry: LinesEntry,
  ) {}

  /** `put-back` goes as far as the tidying, and `finish` does that. Gives what is left. */
  walk(action: "put-back" | "finish"): Outcome<"put-back" | "finish" | "none"> {
    const { site, entry } = this;
    const situation = expect(this.work.situation, "lines go back only in an undo");
    for (let steps = 0; steps < MAX_ATTEMPTS * STEPS_AN_ATTEMPT && this.#attempts < MAX_ATTEMPTS; steps++) {
      const seen = look(entry, { ...site, foreign: false }, "present", "step");
      if (!seen.ok) return seen;
      const { observation } = seen.value;
      const step = nextStep(observation);
      if (observation.parked === "altered" && !takesAltered(situation)) break;
      if (step === "done") return ok("none");
      if (isTidying(step, observation) && action !== "finish") return ok("finish");
      // No sync follows the tidying, so a file that has lost the lines again by then is left to recovery.
      if (!isTidying(step, observation) && action === "finish") break;
      if (isOccupied(observation) && (!situation.replace || observation.entangled))
        return fail({ is: "path-occupied", path: entry.path });
      const taken = this.#take(step, seen.value);
      if (!taken.ok) return taken;
      // Until a sync, a power cut could let the original's move overwrite the occupant.
      if (step === "displace") return ok("put-back");
    }
    return fail({ is: "entry-changed", path: entry.path });
  }

  /** Counts an attempt that someone got in the way of, and gives them time to finish. */
  #retryUnless(done: Outcome<boolean>): Outcome<void> {
    if (!done.ok || done.value) return done.ok ? OK : done;
    this.#attempts++;
    this.work.host.sleep(PAUSE_MS);
    return OK;
  }

  get #despiteWriters(): boolean {
    return this.#attempts >= PATIENCE;
  }

  #take(step: Exclude<LinesStep, "done">, seen: Look): Outcome<void> {
    const { work, site, entry } = this;
    const { claim, parent } = site;
    const name = nameOf(entry.path);
    const swap = () => expect(seen.swap, "this step is for a swap");
    switch (step) {
      case "park":
        return work.root.move(claim, swap().name, claim, name);
      case "unpark":
        return work.root.move(claim, name, claim, swapFor(entry, entry.left, entry.sha256).name);
      case "give-back":
        return this.#retryUnless(giveBack(work.root, site, entry, swap(), this.#despiteWriters));
      case "keep-as-concurrent":
        return work.root.move(claim, swap().name, claim, concurrentName(entry));
      case "set-swap-aside":
        return this.#setAside(swap().name);
      case "set-concurrent-aside":
        return this.#setAside(concurrentName(entry));
      case "displace":
        return this.#setAside(name, "occupant-parked");
      case "move": {
        const moved = work.root.rename(
          claim,
          seen.observation.parked === "intact" ? name : concurrentName(entry),
          parent,
          name,
        );
        return !moved.ok && errnoOf(moved.error) === "EEXIST" ? OK : moved;
      }
      case "exchange":
      case "merge":
        return this.#exchange(seen);
      case "drop-swap":
        return this.#drop(swap().name, [swap().ours, swap().theirs]);
      case "drop-original":
        return this.#dropOriginal(seen);
    }
  }

  /** What goes to the path is the merge if there is one, and else the original itself, which needs no space. */
  #exchange({ current, merged }: Look): Outcome<void> {
    const { work, site, entry } = this;
    const seen = expect(current, "there is a file to exchange with");
    const swap = swapFor(entry, merged === null ? entry.sha256 : sha256(merged), seen.sha256);
    const ready =
      merged === null
        ? work.root.move(site.claim, nameOf(entry.path), site.claim, swap.name)
        : buildVersion(work.root, site.claim, swap.name, { bytes: merged, like: seen, now: work.host.now() });
    const despiteWriters = this.#despiteWriters;
    return ready.ok ? this.#retryUnless(exchange(work.root, site, entry, { swap, seen, despiteWriters })) : ready;
  }

  /** The file that has the lines may have been written a moment ago. If it has a job in other words, the old ones are kept. */
  #dropOriginal({ swap, current, original }: Look): Outcome<void> {
    const { work, site, entry } = this;
    const name = nameOf(entry.path);
    let step = current === null ? OK : syncListed(work.root, site.parent, name, entry);
    if (step.ok && swap === null) step = work.root.sync("a file that has the lines", site.parent);
    const [now, lines] = [current && readLines(current.bytes), original && readLines(original.bytes)];
    const isRespelled = now !== null && lines !== null && !hasEveryLine(now, lines, piecesOf(entry));
    if (step.ok)
      step = isRespelled ? this.#setAside(name, "occupant-parked/original") : this.#drop(name, [entry.sha256]);
    return step.ok && swap !== null ? work.root.sync("the original's removal after a merge", site.claim) : step;
  }

  /** Deletes a version only if it is still one of those `known`, and nobody can write to it any more. */
  #drop(name: FileName, known: readonly Sha256[]): Outcome<void> {
    const found = readVersion(this.site.claim, name);
    if (!found.ok) return found;
    const version = versionOf(found.value);
    const accounted = version !== null && !version.busy && known.includes(version.sha256);
    return accounted ? this.work.root.remove(this.site.claim, name) : this.#setAside(name);
  }

  /** An occupant is at the path, and an edit in the claim already. */
  #setAside(
    name: FileName,
    is: `occupant-parked${"" | "/edit" | "/original"}` = "occupant-parked/edit",
  ): Outcome<void> {
    const { work, site, entry } = this;
    const aside = setAside(work, is === "occupant-parked" ? site.parent : site.claim, name, site.claim);
    if (!aside.ok) return aside;
    const { id } = work.sites.intent.manifest;
    return ok(work.warnings.warn({ is, id, path: aside.value, from: entry.path }));
  }
}
