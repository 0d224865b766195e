/** Which cron a root has, and which crontabs that one passes over. The rules are from the daemons' source. */

import { MAX_CONFIG_BYTES, MAX_PACKAGE_DATABASE_BYTES } from "../../base/limits.js";
import { once } from "../../base/once.js";
import { nameOf, rooted } from "../../base/path.js";
import type { Why } from "../../base/units.js";
import { type CronDialect, cronTimesOf } from "../../schedules/cron-times.js";
import type { Hook } from "../hooks/hooks.js";
import { physicalLines } from "../logical-lines.js";
import type { Machine } from "../machine.js";
import { type CronSyntax, cronLineOf } from "./crontab.js";

/** Debian's cron counts the three lines that `crontab` puts on top as well. */
const DEBIAN_MAX_LINES = 10_003;
const DEBIAN_MAX_COMMAND = 998;
const DEBIAN_VARIABLE = /^(?:"[^"=]*"|'[^'=]*'|(?!["'])[^\s=]*)\s*=\s*(?:"[^"]*"\s*|'[^']*'\s*|[^\s"'].*)$/s;

/** Before this revision, Debian's cron takes `MAILTO=`, with nothing after it, for a bad job. */
const KNOWS_EMPTY_VALUES = 187;

const PROGRAMS = [
  ["other", "/usr/lib/systemd/system-generators/systemd-crontab-generator"],
  ["cronie", "/usr/sbin/crond"],
  ["cronie", "/usr/bin/crond"],
  ["debian", "/usr/sbin/cron"],
] as const;

export class CronDaemon {
  /** Where there is `none`, a crontab is judged as Debian's cron would, but may use what only cronie knows. */
  readonly #is: CronDialect | "other" | "none";
  readonly #hasDirectory: boolean;

  constructor(private readonly machine: Machine) {
    const { reader, resolver } = machine;
    const [is = "none", path = "/"] = PROGRAMS.find(([, at]) => reader.has(rooted(at))) ?? [];
    this.#is = resolver.trail(path).hops.at(-1)?.endsWith("/busybox") ? "other" : is;
    const sources = /^passwd:([^#\n]*)/m.exec(
      reader.textAt(rooted("/etc/nsswitch.conf"), MAX_CONFIG_BYTES, null) ?? "",
    );
    this.#hasDirectory = (sources?.[1]?.replace(/\[.*?\]|\b(?:files|systemd|compat)\b/g, "").trim() ?? "") !== "";
  }

  /** Of Debian's package. Where that is not known, it is taken for a recent one. */
  #revision = once((): number => {
    const status = this.machine.reader.root.readFile(rooted("/var/lib/dpkg/status"), MAX_PACKAGE_DATABASE_BYTES);
    const text = (status.ok && status.value?.toString("latin1")) || "";
    return Number(/^Package: cron\n(?:.+\n)*?Version: 3\.0pl1-(\d+)/m.exec(text)?.[1] ?? KNOWS_EMPTY_VALUES);
  });

  get dialect(): CronDialect {
    return this.#is === "debian" ? "debian" : "cronie";
  }

  /** A directory service may know a user whom /etc/passwd does not. */
  #lacks(user: string | undefined): boolean {
    return user !== undefined && this.machine.userNamed(user) === null && !this.#hasDirectory;
  }

  #faultOfFile({ path, source, place }: Hook): Why | null {
    const { reader, userNamed } = this.machine;
    const [own, stat] = [reader.stat(path), reader.stat(source)];
    if (own === null || stat === null) return null;
    const isUsers = place.syntax === "user-crontab";
    const isRoots = (uid: number): boolean => uid === 0 || uid === reader.root.uid;
    if (isUsers && this.#lacks(nameOf(path))) return "unknown-user";
    if (!isRoots(stat.uid) && !(isUsers && (userNamed(nameOf(path))?.uid ?? stat.uid) === stat.uid))
      return "wrong-owner";
    if (this.#is === "cronie")
      return (stat.mode & 0o7533) !== 0o400 ? "wrong-mode" : isUsers && stat.links > 1 ? "linked" : null;
    if (stat.links > 1 || (isUsers && own.type === "link")) return "linked";
    if (own.type === "link" && !isRoots(own.uid)) return "wrong-owner";
    return (isUsers && this.#is === "debian" ? stat.mode !== 0o600 : stat.mode & 0o022) ? "wrong-mode" : null;
  }

  #faultOfLine(syntax: CronSyntax, text: string): Why | null {
    const read = cronLineOf(syntax, text);
    if (read === null || "name" in read || cronTimesOf(read.when, this.dialect) === "invalid") return "bad-line";
    return this.#lacks(read.user) ? "unknown-user" : null;
  }

  /** Debian's cron gives a whole file up for one fault. To it a BOM or a CR is a character like any other. */
  #faultOfText({ text: whole, place }: Hook): Why | null {
    const lines = whole.split("\n", DEBIAN_MAX_LINES + 2).map((line) => line.replace(/^[ \t]+/, ""));
    if (lines.length > DEBIAN_MAX_LINES + 1) return "too-long";
    for (const [at, line] of lines.entries()) {
      if (line === "" || line.startsWith("#")) continue;
      if (at === lines.length - 1) return "no-final-newline";
      if (DEBIAN_VARIABLE.test(line) || (/^\w+\s*=\s*$/.test(line) && this.#revision() >= KNOWS_EMPTY_VALUES)) continue;
      const fault = this.#faultOfLine(place.syntax as CronSyntax, line);
      if (fault !== null) return fault;
      if (
        line.replace(/^(?:@\w+|(?:\S+\s+){4}\S+)\s+/, "").replace(place.syntax === "crontab" ? /^\S+\s+/ : "", "")
          .length > DEBIAN_MAX_COMMAND
      )
        return "bad-line";
    }
    return null;
  }

  /** Gives why the job on a line of that crontab is not run, or null if it is. */
  faultsIn(hook: Hook): (line: number, text: string) => Why | null {
    const syntax = hook.place.syntax as CronSyntax;
    if (syntax === "anacrontab") return () => null;
    const isStrict = this.#is === "debian" || this.#is === "none";
    const whole =
      this.#is === "other" ? null : (this.#faultOfFile(hook) ?? (isStrict ? this.#faultOfText(hook) : null));
    let unended = 0;
    if (this.#is === "cronie" && !hook.text.endsWith("\n"))
      for (const { line } of physicalLines(hook.text)) unended = line;
    return (line, text) => whole ?? (line === unended ? "no-final-newline" : this.#faultOfLine(syntax, text));
  }
}
