/** What a kind of change must answer. The engine asks these questions, and never which kind it has. */

import type { ClaimState, Direction, Observation, Row, Situation, Step } from "../../recovery/decision.js";
import type { FileName, RootedPath } from "../base/path.js";
import type { Outcome, Warnings } from "../base/result.js";
import type { WriteRoot } from "../disk/write-root.js";
import type { Host } from "../os/host.js";
import type { Site, Sites } from "./sites.js";
import type { Changes, Surveying } from "./survey.js";

/** `glance` may trust a file of the right type and size, and need not look inside a directory. */
export type Depth = "hash" | "glance";

/** The earliest stage that any entry has an action in comes next, and all claims are synced after it. */
export type Stage = "prepare" | "move" | "tidy";
export const STAGES: readonly Stage[] = ["prepare", "move", "tidy"];

/** Where something that is kept aside has come from. A `copy` has its original in place, and `claim` is anything else that was made there. */
export type Origin = RootedPath | "copy" | "claim";

/** What `perform` works with. */
export type Work = {
  readonly root: WriteRoot;
  readonly host: Host;
  readonly sites: Sites;
  readonly warnings: Warnings;
  /** Null unless it is an undo. */
  readonly situation: Situation | null;
  /** What this run has put into a claim and reported, besides the entries. */
  readonly keptAside: Map<RootedPath, Origin>;
};

/** What is left of an action for a later stage. After `resurvey`, the retirement rolls back and is surveyed again. */
export type Left<Action> = Outcome<Action | "none" | "resurvey">;

export interface ChangeKind<S extends Observation, Action extends string> {
  /** Adds what this kind would change to what the kinds before it found. */
  survey(surveying: Surveying, earlier: Changes): Outcome<Changes>;
  observe(entry: S["entry"], site: Site, claim: ClaimState, depth: Depth, sites: Sites): Outcome<S>;
  decide(observation: S, direction: Direction): Row<Action>;
  /** What applies an entry. The survey was its observation. */
  readonly apply: Action;
  /** An action that has no stage changes nothing. */
  readonly stages: Readonly<Partial<Record<Action, Stage>>>;
  perform(work: Work, entry: S["entry"], action: Action): Left<Action>;
  /** Tells what a reader should know of a step, before it is taken or in its place. */
  announce(step: Step<S>, occasion: "preview" | "undo" | "verify", warnings: Warnings): void;
  /** Its names in the claim. The first is the parked original's. */
  namesInClaim(entry: S["entry"]): readonly FileName[];
  /** The paths of what it holds that exists nowhere else. */
  onlyCopies(entry: S["entry"]): readonly string[];
}
