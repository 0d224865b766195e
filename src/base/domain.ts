import type { ManagerId } from "./manager-id.js";
import { parsePath, type RootedPath, rooted } from "./path.js";

/** Whose things a command works on: the system's, or one account's. It is decided once, in the CLI, and the root carries it from there. */
export type Domain = {
  readonly user: string;
  readonly uid: number;
  /** The manager that a plain unit name means. With `home`, it says where things are started. */
  readonly manager: ManagerId;
  /** The account's. Null for the system. */
  readonly home: RootedPath | null;
  readonly state: RootedPath;
  /** Where the manager reads units that last until the next boot. */
  readonly runtimeUnits: RootedPath;
  /** Where a NAME's default plan is looked for, in this order. */
  readonly plans: readonly RootedPath[];
  /** Where cron keeps the account's crontab, which only the `crontab` program can reach. Null without that program, and for the system. */
  readonly spool: RootedPath | null;
  /** The assignments with which another mothball comes to the same domain. */
  readonly variables: readonly string[];
};

export const SYSTEM_DOMAIN: Domain = {
  user: "root",
  uid: 0,
  manager: "system",
  home: null,
  state: rooted("/var/lib/mothball"),
  runtimeUnits: rooted("/run/systemd/system"),
  plans: ["/etc/mothball/notifiers.d", "/usr/share/mothball/notifiers.d"].map(rooted),
  spool: null,
  variables: [],
};

/** Where the domain's own units are. */
export function ownPlace({ manager, home }: Domain): {
  readonly audience: ManagerId;
  readonly home: RootedPath | null;
} {
  return { audience: manager, home };
}

/** The ordinary account that a command runs as. */
export type CallingAccount = Pick<Domain, "user" | "uid" | "spool"> & {
  readonly home: RootedPath;
  /** Its manager's directory, whether or not one is running. */
  readonly runtime: RootedPath;
};

export function domainOf(
  { user, uid, home, runtime, spool }: CallingAccount,
  environment: Readonly<Record<string, string | undefined>>,
): Domain {
  // As the XDG specification has it, a value that is empty or relative counts as unset.
  const base = (variable: string, usual: string): string => {
    const given = parsePath(environment[variable] ?? "");
    return given.ok ? given.value : `${home}/${usual}`;
  };
  const state = base("XDG_STATE_HOME", ".local/state");
  return {
    user,
    uid,
    manager: uid,
    home,
    state: rooted(`${state}/mothball`),
    runtimeUnits: rooted(`${runtime}/systemd/user`),
    plans: [rooted(`${base("XDG_CONFIG_HOME", ".config")}/mothball/notifiers.d`)],
    spool,
    variables: [`HOME=${home}`, `XDG_STATE_HOME=${state}`],
  };
}
