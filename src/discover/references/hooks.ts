/** The files other than units that run things: crontabs, apt hooks, autostart files, and scripts in hook directories. */

import { MAX_CONFIG_BYTES } from "../../base/limits.js";
import { parsePath, type RootedPath, rooted } from "../../base/path.js";
import { OK, type Outcome, ok, tryEach } from "../../base/result.js";
import type { Root } from "../../disk/root.js";
import { linesOf, parseUnitFile } from "../units/unit-file.js";
import { type Job, jobOf } from "./job.js";
import { asText, eachName, readText } from "./read-text.js";
import { commandsIn } from "./shell.js";

type Syntax = "crontab" | "user-crontab" | "anacrontab" | "apt" | "desktop" | "script";

export type Hook = {
  readonly path: RootedPath;
  /** For people: "a cron entry". */
  readonly is: string;
  readonly isScript: boolean;
  /** It belongs to no one program, whatever is in it today. */
  readonly shared: boolean;
  /** Set if it is a link. Then its one job is to run what it leads to. */
  readonly target: string | null;
  readonly jobs: readonly Job[];
};

type Place = { readonly at: string; readonly is: string; readonly syntax: Syntax; readonly shared?: true };

const scripts = (is: string, ...directories: string[]): Place[] =>
  directories.map((at) => ({ at, is, syntax: "script" }));

const DIRECTORIES: readonly Place[] = [
  { at: "/etc/cron.d", is: "a cron entry", syntax: "crontab" },
  { at: "/var/spool/cron/crontabs", is: "a user's crontab", syntax: "user-crontab", shared: true },
  { at: "/var/spool/cron", is: "a user's crontab", syntax: "user-crontab", shared: true },
  { at: "/etc/apt/apt.conf.d", is: "an apt hook", syntax: "apt" },
  { at: "/etc/xdg/autostart", is: "an autostart file", syntax: "desktop" },
  ...scripts("a cron entry", ...["hourly", "daily", "weekly", "monthly", "yearly"].map((when) => `/etc/cron.${when}`)),
  ...scripts("a motd script", "/etc/update-motd.d"),
  ...scripts("a login script", "/etc/profile.d"),
  ...scripts("a kernel hook", "/etc/kernel/postinst.d", "/etc/kernel/postrm.d"),
  ...scripts("an init script", "/etc/init.d"),
];

const FILES: readonly Place[] = [
  { at: "/etc/crontab", is: "the system's crontab", syntax: "crontab", shared: true },
  { at: "/etc/anacrontab", is: "the system's anacrontab", syntax: "anacrontab", shared: true },
  { at: "/etc/rc.local", is: "the system's boot script", syntax: "script", shared: true },
];

/** Copies that package managers and editors leave. Nothing runs them. */
const BACKUP = /(?:~|\.(?:dpkg|ucf)-\w+|\.rpm(?:new|save|orig)|\.pac(?:new|save)|\.(?:bak|disabled|orig|save))$/;

/** The fields before the command. */
const SCHEDULES = {
  crontab: /^\s*(?:@\w+|[-\d*]\S*(?:\s+\S+){4})\s+\S+\s+(?=\S)/,
  "user-crontab": /^\s*(?:@\w+|[-\d*]\S*(?:\s+\S+){4})\s+(?=\S)/,
  anacrontab: /^\s*(?:@\w+|\d+)\s+\d+\s+\S+\s+(?=\S)/,
};

/** Every quoted value is a job. One that is a setting rather than a command then shows that the file is shared. */
function aptJobs(file: RootedPath, text: string): Job[] {
  const jobs: Job[] = [];
  let line = 1;
  for (const [piece, value] of text.matchAll(/"([^"]*)"|\/\*.*?\*\/|(?:\/\/|#)[^\n]*|\n/gs)) {
    if (value !== undefined) jobs.push(jobOf({ file, line, text: value }, commandsIn(value)));
    line += piece.split("\n").length - 1;
  }
  return jobs;
}

function scriptJobs(file: RootedPath, text: string): Job[] {
  const jobs: Job[] = [];
  const lines = linesOf(text);
  for (let at = 0; at < lines.length; at++) {
    const line = at + 1;
    let whole = lines[at] ?? "";
    while (whole.endsWith("\\") && at + 1 < lines.length) whole = `${whole.slice(0, -1)} ${lines[++at]}`;
    if (!/^\s*(?:#|$)/.test(whole)) jobs.push(jobOf({ file, line, text: whole.trim() }, commandsIn(whole)));
  }
  return jobs;
}

function jobsIn(file: RootedPath, text: string, syntax: Syntax): Job[] {
  if (syntax === "apt") return aptJobs(file, text);
  if (syntax === "script") return scriptJobs(file, text);
  if (syntax === "desktop") {
    const execs = parseUnitFile(text).filter(({ key }) => key === "Exec");
    return execs.map(({ line, value }) => jobOf({ file, line, text: value }, commandsIn(value)));
  }
  return linesOf(text).flatMap((whole, at) => {
    const schedule = SCHEDULES[syntax].exec(whole)?.[0];
    // cron feeds what follows a bare % to the command as its input.
    const command = schedule === undefined ? null : (whole.slice(schedule.length).split(/(?<!\\)%/)[0] ?? "");
    return command === null ? [] : [jobOf({ file, line: at + 1, text: whole.trim() }, commandsIn(command))];
  });
}

/** `wanted` spares the parsing of a file whose text cannot matter. `homes` adds those users' autostart files. */
export function readHooks(
  root: Root,
  homes: readonly RootedPath[],
  wanted: (text: string) => boolean,
): Outcome<Hook[]> {
  const hooks: Hook[] = [];
  const add = (
    { is, syntax, shared }: Place,
    path: RootedPath,
    target: string | null,
    text: Outcome<string | null>,
  ): Outcome<void> => {
    if (!text.ok) return text;
    const jobs = text.value !== null && wanted(text.value) ? jobsIn(path, text.value, syntax) : [];
    if (target !== null) jobs.unshift(jobOf({ file: path, line: 1, text: `a link to ${target}` }, [[path]]));
    if (jobs.length > 0 || text.value !== null)
      hooks.push({ path, is, isScript: syntax === "script", shared: shared ?? false, target, jobs });
    return OK;
  };
  const inHomes = homes.map(
    (home): Place => ({ at: `${home}/.config/autostart`, is: "an autostart file", syntax: "desktop" }),
  );
  for (const place of [...DIRECTORIES, ...inHomes]) {
    const at = parsePath(place.at);
    if (!at.ok) continue;
    const read = eachName(root, at.value, (directory, name, path) => {
      if (BACKUP.test(name)) return OK;
      const target = directory.linkTarget(name);
      if (!target.ok) return target;
      if (target.value === null) return add(place, path, null, asText(directory.readFile(name, MAX_CONFIG_BYTES)));
      return add(place, path, target.value, place.syntax === "script" ? ok(null) : readText(root, path));
    });
    if (!read.ok) return read;
  }
  const read = tryEach(FILES, (place) => add(place, rooted(place.at), null, readText(root, rooted(place.at))));
  return read.ok ? ok(hooks) : read;
}
