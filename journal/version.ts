/** What is recorded of a product's versions: how each came, the earlier ones that are kept, and what has been let go. */

import type { NotifierName, TransactionId } from "../src/base/names.js";
import type { FileName, RootedPath } from "../src/base/path.js";
import { fileName } from "../src/base/path.js";
import { RESERVED_PREFIX } from "./claim.js";
import type { Guard, GuardedTree } from "./guard.js";

/** In the manifest of a `run`. */
export type RunRecord = {
  /** COMMAND, or for a rollback its own words. */
  readonly command: readonly string[];
  /** All that was asked for, as the text of a plan file. */
  readonly plan: string;
  /** The version that was in service, if that can be kept. 0 is one that was installed without mothball. */
  readonly replaces: number | null;
  /** The highest number that NAME had used before. */
  readonly highest: number;
  /** How many earlier versions stay afterwards. */
  readonly keep: number;
  /** What a rollback puts back. Null for any other run. */
  readonly rollsBack: "files" | "data" | null;
};

/** The last transaction whose install changed a path: all of it, or else only its owner or mode. */
export type Changed = { readonly path: RootedPath; readonly sequence: number; readonly whole: boolean };

/** The content of its files is in NAME's pool in the directory `claim`. `attributes` has each distinct set of theirs, as it is hashed. */
export type KeptTree = Pick<GuardedTree, "claim" | "files"> & { readonly attributes: readonly string[] };

/** The version that a sealed `run` replaced, as it was when it left service. It is durable after all the content that it lists. */
export type KeptVersion = {
  readonly id: TransactionId;
  readonly version: number;
  /** Of the run that had installed it. */
  readonly plan: string;
  /** Nothing is known of a path that none of these covers, or that is `unknown`. */
  readonly guards: readonly Pick<Guard, "path" | "reason">[];
  readonly unknown: readonly RootedPath[];
  readonly trees: readonly KeptTree[];
  /** One for each set. */
  readonly data: readonly (KeptTree & { readonly path: RootedPath })[];
};

/** The directory that has each distinct content of NAME's kept versions once, under its content digest. */
export const poolName = (name: NotifierName): FileName => fileName(`${RESERVED_PREFIX}versions.${name}`);

export const RESULTS = ["installed", "unchanged", "rolled-back", "failed", "retired", "uninstalled", "undone"] as const;

/** One line of a NAME's history. */
export type PastRun = {
  readonly id: TransactionId;
  readonly sequence: number;
  /** Null unless it put one in service. */
  readonly version: number | null;
  readonly time: number | null;
  readonly command: readonly string[];
  readonly result: (typeof RESULTS)[number];
};

/** Something that a failed `run` left in a claim, and that nobody needs but for the paths below it that are `staying`. */
export type Spare = { readonly at: RootedPath; readonly staying: readonly string[] };
