/** One installed unit, the services that it triggers, and the programs that they run. */

import { isVolatile } from "../../../recovery/guard.js";
import type { Installation } from "../../../recovery/links.js";
import { textOf } from "../../base/bytes.js";
import type { UnitName } from "../../base/names.js";
import type { RootedPath } from "../../base/path.js";
import { type Outcome, ok } from "../../base/result.js";
import type { Root } from "../../disk/root.js";
import { SHEBANG_BYTES } from "../../os/limits.js";
import { scriptOf } from "../../os/processes/interpreters.js";
import { scopeFor } from "../../units/directories.js";
import type { InstalledUnits } from "../../units/installation.js";
import { splitValue, withoutPrefixes } from "../../units/unit-file.js";
import { EXECUTABLE } from "../cron/runs.js";
import type { Job } from "../job.js";
import { Reader } from "../reader.js";
import { locationsOn, Resolver } from "../resolver.js";
import type { Behaviour } from "./unit-jobs.js";
import { behaviourOf } from "./unit-jobs.js";

/** With any of these, a unit sees other files than mothball does. */
const OWN_VIEW =
  /^\s*(?:Root(?:Directory|Image)|Bind(?:ReadOnly)?Paths|MountImages|Extension(?:Images|Directories))\s*=/m;

export type UnitWork = Pick<Behaviour, "user" | "directories"> & {
  /** Null if there is no such unit. */
  readonly installation: Installation | null;
  readonly triggers: readonly UnitName[];
  /** None if it has a view of its own. */
  readonly jobs: readonly Job[];
  readonly environmentFiles: readonly string[];
};

export class UnitPrograms {
  readonly #reader: Reader;
  readonly #resolver: Resolver;

  constructor(root: Root) {
    this.#reader = new Reader(root);
    this.#resolver = new Resolver(this.#reader);
  }

  /** A trigger that is not there yet is taken to start the service of its own name. */
  workOf(units: InstalledUnits, name: UnitName): Outcome<UnitWork> {
    const installation = units.installationOf(name);
    if (!installation.ok) return installation;
    const texts = installation.value === null ? ok([]) : units.textsOf(installation.value);
    if (!texts.ok) return texts;
    const real = installation.value?.name ?? name;
    const { jobs, triggers, environmentFiles, user, directories } = behaviourOf(
      real,
      scopeFor(units.place),
      texts.value,
      () => null,
      this.#reader.budget,
    );
    return ok({
      installation: installation.value,
      triggers,
      environmentFiles,
      user,
      directories,
      jobs: texts.value.some(({ text }) => OWN_VIEW.test(text)) ? [] : jobs,
    });
  }

  /** Every location that a word leads to or through. */
  routeOf(word: string): RootedPath[] {
    return locationsOn(this.#resolver.trail(word));
  }

  /** The file of each program and each lasting `EnvironmentFile=`, and every link on the way to it. */
  pathsOf({ jobs, environmentFiles }: UnitWork): RootedPath[] {
    const trails = [
      ...jobs.flatMap(({ programs, searchPath }) => programs.map((word) => this.#resolver.trail(word, searchPath))),
      ...environmentFiles
        .filter((path) => path.startsWith("/") && !isVolatile(path))
        .map((path) => this.#resolver.trail(path)),
    ];
    return trails.filter(({ end }) => end !== "directory").flatMap(locationsOn);
  }

  #fileOf(word: string, searchPath: string): RootedPath | undefined {
    const { hops, end } = this.#resolver.trail(word, searchPath);
    return end === "file" ? hops.at(-1) : undefined;
  }

  #isExecutable(word: string, searchPath: string): boolean {
    const file = this.#fileOf(word, searchPath);
    const stat = file === undefined ? null : this.#reader.stat(file);
    return ((stat?.mode ?? 0) & EXECUTABLE) !== 0;
  }

  /** What its `#!` line names. A carriage return is part of the name, as it is to the kernel. */
  #interpretersOf(file: RootedPath, knowsPath: boolean): string[] {
    const start = this.#reader.at(file, (directory, name) =>
      textOf(this.#reader.start(directory, name).subarray(0, SHEBANG_BYTES)),
    );
    const [, program, argument = ""] = /^#![ \t]*(\/[^ \t\n]+)[ \t]*([^\n]*)/.exec(start ?? "") ?? [];
    const isLookedUp = knowsPath && program?.endsWith("/env") && /^\w[\w.+-]*\r?$/.test(argument);
    return program === undefined ? [] : isLookedUp ? [program, argument] : [program];
  }

  /** The program of an `ExecStart=`, its interpreter, or the script that it is given, if that could not be run. */
  missingIn({ jobs, environmentFiles }: UnitWork): string | undefined {
    const starts = jobs.filter(({ text }) => /^ExecStart=(?![@:+!]*[-|])/.test(text));
    return starts
      .flatMap(({ text, searchPath }) =>
        splitValue(text.slice("ExecStart=".length)).flatMap((command) => {
          const words = withoutPrefixes(command);
          const [program = "", script = ""] = [words[0], scriptOf(words[0] ?? "", "", words)];
          const cannotRun = (word: string): boolean => !this.#isExecutable(word, searchPath);
          const file = this.#fileOf(program, searchPath);
          const interpreters = file === undefined ? [] : this.#interpretersOf(file, environmentFiles.length === 0);
          const isScriptMissing = script.startsWith("/") && this.#fileOf(script, searchPath) === undefined;
          return [...[program, ...interpreters].filter(cannotRun), ...(isScriptMissing ? [script] : [])];
        }),
      )
      .find((word) => !/[$%]/.test(word));
  }
}
