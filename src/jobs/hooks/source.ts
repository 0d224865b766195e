import type { RootedPath } from "../../base/path.js";
import type { Budget } from "../budget.js";
import type { User } from "../job.js";

export type HookSource = {
  readonly file: RootedPath;
  readonly text: string;
  /** Whose home it is in. */
  readonly user: User | null;
  /** The file belongs to no one program. */
  readonly isShared: boolean;
  readonly budget: Budget;
  readonly userNamed: (name: string) => User | null;
  /** False of text that names nothing of interest, and so need not be parsed. */
  readonly matters: (text: string) => boolean;
};
