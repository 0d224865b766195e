/** What one unit runs and needs, from its file and its drop-ins. */

import { groupBy } from "../../base/group.js";
import { isUnitName, stemOf, type UnitName } from "../../base/names.js";
import type { RootedPath } from "../../base/path.js";
import type { Scope } from "../../units/directories.js";
import { expandInScope } from "../../units/specifiers.js";
import { type Assignment, parseUnitFile, splitValue, withoutPrefixes } from "../../units/unit-file.js";
import type { Budget } from "../budget.js";
import { type Job, JobEnvironment, settingOf, type User } from "../job.js";
import { commandOf } from "../shell/guessed-commands.js";
import { STANDARD_PATH } from "../shell/scope.js";

export type UnitText = { readonly path: RootedPath; readonly text: string };

export type KeptDirectory = { readonly path: string; readonly isCache: boolean };

export type Behaviour = {
  /** What it runs, and the paths that it cannot do without. */
  readonly jobs: readonly Job[];
  /** The optional ones too. */
  readonly environmentFiles: readonly string[];
  readonly triggers: readonly UnitName[];
  readonly also: readonly UnitName[];
  readonly needs: readonly UnitName[];
  /** A stop of any of these stops it too. */
  readonly stopsWith: readonly UnitName[];
  readonly conflicts: readonly UnitName[];
  readonly isOneshot: boolean;
  /** The name or number in `User=`. */
  readonly user: string | undefined;
  /** Those that systemd keeps for it, from one run to the next. */
  readonly directories: readonly KeptDirectory[];
};

type UnitSetting = Assignment & { readonly file: RootedPath };

const NEEDS = new Set(["Requires", "Requisite", "BindsTo", "Wants", "Upholds", "OnFailure", "OnSuccess"]);
const STOPS_WITH = new Set(["Requires", "Requisite", "BindsTo", "PartOf", "StopPropagatedFrom"]);
/** Without that path the unit fails or never starts, unless a `-` or `!` comes before it. */
const NEEDS_PATH =
  /^(?:EnvironmentFile|WorkingDirectory|Path(?:Exists|Changed|Modified)|(?:Condition|Assert)(?:Path(?:Exists|IsDirectory)|File(?:IsExecutable|NotEmpty)))$/;
const EXEC = /^Exec(?:Condition|(?:Start|Stop|Reload)(?:Pre|Post)?)$/;

/** The values in force: an empty assignment clears those before it. */
function inForce(settings: readonly UnitSetting[]): UnitSetting[] {
  return [...groupBy(settings, ({ section, key }) => `${section}.${key}`).values()].flatMap((same) =>
    same.slice(same.findLastIndex(({ value }) => value === "") + 1),
  );
}

function valuesOf(settings: readonly UnitSetting[], key: string): string[] {
  return settings.filter((one) => one.key === key).map(({ value }) => value);
}

function triggersOf(name: UnitName, settings: readonly UnitSetting[]): string[] {
  const stem = stemOf(name);
  if (/\.(?:timer|path)$/.test(name)) return [valuesOf(settings, "Unit").find(isUnitName) ?? `${stem}.service`];
  if (!name.endsWith(".socket")) return [];
  const accepts = /^(?:1|y|yes|t|true|on)$/i.test(valuesOf(settings, "Accept").at(-1) ?? "");
  return [accepts ? `${stem.split("@")[0]}@.service` : (valuesOf(settings, "Service").at(-1) ?? `${stem}.service`)];
}

const KEPT_BELOW = { StateDirectory: "%S", LogsDirectory: "%L", CacheDirectory: "%C" };

/** A name may be followed by a colon and that of a link to it. */
function directoriesKeptFor(name: UnitName, scope: Scope, settings: readonly UnitSetting[]): KeptDirectory[] {
  return Object.entries(KEPT_BELOW).flatMap(([key, top]) =>
    valuesOf(settings, key)
      .flatMap((value) => splitValue(value).flat())
      .map((word) => ({ path: `${expandInScope(top, name, scope)}/${word.split(":")[0]}`, isCache: top === "%C" })),
  );
}

function jobsOf(settings: readonly UnitSetting[], user: User | null): Job[] {
  const pairs = valuesOf(settings, "Environment").flatMap((value) => splitValue(value).flat());
  const variables = new Map(pairs.map((pair) => [pair.slice(0, pair.indexOf("=")), pair.slice(pair.indexOf("=") + 1)]));
  // systemd looks for the program in ExecSearchPath= or its own list, and a shell that it starts looks in PATH.
  const searched = valuesOf(settings, "ExecSearchPath");
  variables.set("PATH", [...(searched.length > 0 ? searched : [STANDARD_PATH]), variables.get("PATH") ?? ""].join(":"));
  const directory = valuesOf(settings, "WorkingDirectory").at(-1)?.replace(/^-/, "");
  return settings.flatMap(({ section, key, value, file, line }) => {
    const where = { file, line, text: `${key}=${value}`, removable: false };
    if (NEEDS_PATH.test(key) && value.startsWith("/")) return settingOf(where, [value]);
    if (!EXEC.test(key) || (section !== "Service" && section !== "Socket")) return [];
    const commands = splitValue(value).map((words) => commandOf(withoutPrefixes(words)));
    return new JobEnvironment(user, directory === "~" ? user?.home : directory, variables).job(where, commands);
  });
}

/**
 * `sources` are the unit's file and then its drop-ins. `userNamed` gives the user of `User=`, or without one the
 * manager's.
 */
export function behaviourOf(
  name: UnitName,
  scope: Scope,
  sources: readonly UnitText[],
  userNamed: (name: string | undefined) => User | null,
  budget: Budget,
): Behaviour {
  const all = sources.flatMap(({ path, text }) =>
    (budget.affords(text.length) ? parseUnitFile(text) : [])
      .filter(({ line, value }) => budget.admits(path, line, value))
      .map(({ section, key, value, line }) => ({
        section,
        key,
        line,
        file: path,
        value: expandInScope(value, name, scope),
      })),
  );
  const settings = inForce(all);
  // Dependencies only add up: an empty assignment does not clear them.
  const names = (chosen: (setting: UnitSetting) => boolean): UnitName[] =>
    all
      .filter(chosen)
      .flatMap(({ value }) => value.split(/\s+/))
      .filter(isUnitName);
  return {
    jobs: jobsOf(settings, userNamed(valuesOf(settings, "User").at(-1))),
    environmentFiles: valuesOf(settings, "EnvironmentFile").map((value) => value.replace(/^-/, "")),
    triggers: triggersOf(name, all).filter(isUnitName),
    also: names(({ section, key }) => section === "Install" && key === "Also"),
    needs: names(({ section, key }) => section === "Unit" && NEEDS.has(key)),
    stopsWith: names(({ section, key }) => section === "Unit" && STOPS_WITH.has(key)),
    conflicts: names(({ section, key }) => section === "Unit" && key === "Conflicts"),
    isOneshot: valuesOf(settings, "Type").at(-1) === "oneshot",
    user: valuesOf(settings, "User").at(-1),
    directories: directoriesKeptFor(name, scope, settings),
  };
}
