/** The ordinary account that this process runs as. */

import { realpathSync } from "node:fs";
import type { CallingAccount } from "../base/domain.js";
import type { RootedPath } from "../base/path.js";
import { parsePath, rooted } from "../base/path.js";
import type { Outcome } from "../base/result.js";
import { fail, ok } from "../base/result.js";
import { crontabProgram } from "./crontab.js";
import { peekLink, peekStat } from "./peek.js";

/** Debian's, SUSE's, Red Hat's and Alpine's. */
const SPOOLS = ["/var/spool/cron/crontabs", "/var/spool/cron/tabs", "/var/spool/cron", "/etc/crontabs"].map(rooted);

/** From the name service, which need not know an account that a container was started with. */
function entryOf(uid: number): { readonly username: string; readonly homedir?: string } {
  try {
    return process.getBuiltinModule("node:os").userInfo();
  } catch {
    return { username: String(uid) };
  }
}

/** `su` and `runuser` can leave another user's directories in the environment. */
function ownDirectory(uid: number, given: string | undefined): RootedPath | null {
  const isOwn = given?.startsWith("/") && Number(peekStat(given)?.uid) === uid;
  const path = isOwn && given !== undefined ? parsePath(realpathSync.native(given)) : null;
  return path?.ok ? path.value : null;
}

/** Null for root. */
export function callingAccount(): Outcome<CallingAccount | null> {
  const uid = process.geteuid?.() ?? 0;
  if (uid === 0) return ok(null);
  const { username: user, homedir } = entryOf(uid);
  const home = ownDirectory(uid, process.env.HOME) ?? ownDirectory(uid, homedir);
  if (home === null) return fail({ is: "bad-root/home", user });
  const usual = `/run/user/${uid}`;
  const runtime = ownDirectory(uid, usual) ?? ownDirectory(uid, process.env.XDG_RUNTIME_DIR) ?? rooted(usual);
  const spool =
    crontabProgram() === undefined
      ? undefined
      : SPOOLS.find((path) => peekLink(path) === null && peekStat(path) !== undefined);
  return ok({ user, uid, home, runtime, spool: spool ?? null });
}
