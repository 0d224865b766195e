/** How a unit calls mothball. */

import type { Domain } from "../base/domain.js";

/**
 * With the variables that lead to the same records, whatever the unit's own are. And by way of the system's programs, since SELinux
 * lets a manager execute those, but nothing in a home, in /tmp or in /var/lib.
 */
export function callIn({ variables }: Domain, argv: readonly string[], script = 'exec "$0" "$@"'): string[] {
  return [...(variables.length === 0 ? [] : ["/usr/bin/env", ...variables]), "/bin/sh", "-c", script, ...argv];
}

/** For an `Exec…=` line. */
export function commandLineOf([program, ...args]: readonly string[]): string {
  const quoted = (word: string): string =>
    `"${word.replace(/["\\]/g, "\\$&").replace(/[%$]/g, "$&$&").replaceAll("\n", "\\n")}"`;
  return [program, ...args.map((word) => (/^[\w./=-]+$/.test(word) ? word : quoted(word)))].join(" ");
}
