import type { Entry } from "../../../journal/manifest.js";
import type { RestingPhase } from "../../../journal/marker.js";
import type { TransactionId } from "../../base/names.js";
import type { CrontabView } from "../../crontab/view.js";
import type { Root } from "../../disk/root.js";
import type { Launcher } from "../../os/command.js";
import type { Environment, Host } from "../../os/host.js";
import type { Testimony } from "../../os/witness.js";
import type { Services } from "../../systemd/services.js";
import type { Report } from "./report.js";
import type { WriteAccess } from "./write-access.js";

/** A change that has just become durable. */
export type Milestone = {
  readonly became: RestingPhase | "sealed" | "reclaimed";
  readonly name: string | null;
  readonly id: string | null;
  readonly entries: readonly Entry[];
};

/** One run of one command. */
export type Context = {
  readonly root: Root;
  /** The root as the caller named it, for the programs that take a `--root` of their own. */
  readonly rootPath: string;
  readonly environment: Environment;
  readonly host: Host;
  readonly launcher: Launcher;
  /** One line in the system log, if the root is `/`. */
  readonly log: (event: Milestone) => void;
  readonly services: Services;
  readonly access: WriteAccess;
  /** Null for the system, whose crontabs are files. */
  readonly crontab: CrontabView | null;
  readonly report: Report;
  /** A maintainer script has called, and dpkg could make no use of a failure once the files are where they belong. */
  readonly forPackage: boolean;
  /** The `run` that this very process has seen through, so that whatever has changed since is its installer's work. */
  readonly ownRun: TransactionId | null;
  /** Who was seen to change a path during that `run`. */
  readonly testimony: Testimony;
  readonly dryRun: boolean;
  readonly waitSeconds: number;
};
