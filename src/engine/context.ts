import type { Root } from "../disk/root.js";
import type { Environment, Host } from "../host/host.js";
import type { Services } from "../host/services.js";
import type { Access } from "./access.js";
import type { Report } from "./report.js";

/** One run of one command. */
export type Context = {
  readonly root: Root;
  /** The root as the caller named it, for the programs that take a `--root` of their own. */
  readonly rootPath: string;
  readonly environment: Environment;
  readonly host: Host;
  readonly services: Services;
  readonly access: Access;
  readonly report: Report;
  readonly dryRun: boolean;
  readonly waitSeconds: number;
};
