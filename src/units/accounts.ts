/** The users of the root, from its own /etc/passwd: a directory service would answer for the host. */

import { textOf } from "../base/bytes.js";
import { MAX_PASSWD_BYTES } from "../base/limits.js";
import { parsePath, type RootedPath, rooted } from "../base/path.js";
import { type Outcome, ok } from "../base/result.js";
import type { Root } from "../disk/root.js";
import { linesOf } from "./unit-file.js";

/** One more is the kernel's "no user". */
const MAX_USER_ID = 2 ** 32 - 2;

export type Account = { readonly name: string; readonly uid: number; readonly home: RootedPath | null };

/** An ordinary account knows only of itself. */
export function accountsIn(root: Root): Outcome<Account[]> {
  const { user, uid, home } = root.domain;
  if (home !== null) return ok([{ name: user, uid, home }]);
  const passwd = root.readFile(rooted("/etc/passwd"), MAX_PASSWD_BYTES);
  if (!passwd.ok) return passwd;
  if (passwd.value === null) return ok([]);
  const accounts: Account[] = [];
  for (const line of linesOf(textOf(passwd.value))) {
    const [name = "", , uid = "", , , home = ""] = line.trimStart().split(":");
    if (name.startsWith("#") || !/^\d+$/.test(uid) || Number(uid) > MAX_USER_ID) continue;
    const path = parsePath(home);
    accounts.push({ name, uid: Number(uid), home: path.ok ? path.value : null });
  }
  return ok(accounts);
}
