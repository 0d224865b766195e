import type { ManagerId } from "./manager-id.js";
import { type RootedPath, rooted } from "./path.js";

/** Whose things a command works on. It is decided once, in the CLI, and the root carries it from there. */
export type Domain = {
  /** The manager that a plain unit name means. With `home`, it says where things are started. */
  readonly manager: ManagerId;
  /** The account's. Null for the system. */
  readonly home: RootedPath | null;
  readonly state: RootedPath;
  /** Where the manager reads units that last until the next boot. */
  readonly runtimeUnits: RootedPath;
  /** Where a NAME's default plan is looked for, in this order. */
  readonly plans: readonly RootedPath[];
};

export const SYSTEM_DOMAIN: Domain = {
  manager: "system",
  home: null,
  state: rooted("/var/lib/mothball"),
  runtimeUnits: rooted("/run/systemd/system"),
  plans: ["/etc/mothball/notifiers.d", "/usr/share/mothball/notifiers.d"].map(rooted),
};
