/** The specifiers of systemd.unit(5) that stand for a directory or a user, as each kind of manager fills them in. */
import type { Scope } from "./directories.js";
import { expandSpecifiers } from "./unit-file.js";

const TEMPORARY = { T: "/tmp", V: "/var/tmp" };
const OF_SYSTEM = {
  ...TEMPORARY,
  C: "/var/cache",
  D: "/usr/share",
  E: "/etc",
  L: "/var/log",
  S: "/var/lib",
  t: "/run",
  u: "root",
  U: "0",
};

function ofUser({ audience, home }: Scope): Record<string, string> {
  return {
    ...TEMPORARY,
    ...(audience !== "users" && { t: `/run/user/${audience}`, U: String(audience) }),
    ...(home !== null && {
      C: `${home}/.cache`,
      D: `${home}/.local/share`,
      E: `${home}/.config`,
      L: `${home}/.local/state/log`,
      S: `${home}/.local/state`,
    }),
  };
}

/** A specifier that this scope does not settle stays as it is. */
export function expandInScope(text: string, unit: string, scope: Scope): string {
  if (!text.includes("%")) return text;
  if (scope.audience === "system") return expandSpecifiers(text, unit, "/root", OF_SYSTEM);
  return expandSpecifiers(text, unit, scope.home, ofUser(scope));
}
