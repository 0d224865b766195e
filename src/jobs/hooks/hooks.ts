/** The files other than units that start programs, as they are found in a root's places. */

import { MAX_CONFIG_BYTES } from "../../base/limits.js";
import { type FileName, isInside, join, nameOf, ROOT, type RootedPath } from "../../base/path.js";
import type { Directory } from "../../disk/directory.js";
import { type Payer, ROOT_PAYS } from "../budget.js";
import { isCrontab } from "../cron/crontab.js";
import { type Job, JobEnvironment, type User } from "../job.js";
import { MAX_CRONTAB_BYTES, STEPS } from "../limits.js";
import type { Machine } from "../machine.js";
import { commandOf } from "../shell/guessed-commands.js";
import { takesName } from "./naming.js";
import { type PlacePath, placePathsOf } from "./place-paths.js";
import type { Place } from "./places.js";
import { isScript, jobsIn } from "./syntax.js";

export type Hook = {
  readonly path: RootedPath;
  readonly place: Place;
  /** Set if it is a link. Then its first job is to run what it leads to. */
  readonly target: string | null;
  /** The file that holds its text: itself, or the end of the link. */
  readonly source: RootedPath;
  readonly text: string;
  readonly user: User | null;
};

export function payerOf({ userNamed }: Machine, { path, place, user }: Pick<Hook, "path" | "place" | "user">): Payer {
  const isUsers = place.syntax === "user-crontab" || (place.syntax === "incron" && place.files === "shared");
  return isUsers ? (userNamed(nameOf(path))?.uid ?? nameOf(path)) : (user?.uid ?? ROOT_PAYS);
}

/** Null if whatever reads that place passes this name over. */
export function readHook(
  machine: Machine,
  { place, user, isDirectory }: PlacePath,
  directory: Directory,
  name: FileName,
): Hook | null {
  const { reader, resolver, isGone } = machine;
  if (isDirectory && !takesName(reader, place.files === "shared" ? "any" : place.files, name)) return null;
  const path = join(directory.path, name);
  reader.budget.chargeTo(payerOf(machine, { path, place, user }), path);
  const stat = !reader.budget.affords(STEPS.job) || isGone(path) ? null : reader.take(directory.stat(name));
  const limit = isCrontab(place.syntax) ? MAX_CRONTAB_BYTES : MAX_CONFIG_BYTES;
  if (stat?.type === "file")
    return {
      path,
      place,
      user,
      target: null,
      source: path,
      text: reader.text(directory, name, stat, limit, user) ?? "",
    };
  if (stat?.type !== "link") return null;
  const { hops, through, end } = resolver.trail(path);
  if (end === "directory" || hops.at(-1) === "/dev/null") return null;
  const source = hops.at(-1) ?? path;
  const isAnothers =
    user !== null && user.uid !== 0 && !isInside(source, user.home) && reader.stat(source)?.uid !== user.uid;
  // A user's link must not have root read, or plan lines from, a file that is not that user's.
  const isOnlyALink =
    isAnothers || (isScript(place.syntax) && place.files !== "shared") || [...hops, ...through].some(isGone);
  const text = isOnlyALink ? "" : (reader.textAt(source, limit, user) ?? "");
  return { path, place, user, target: reader.take(directory.linkTarget(name)), source, text };
}

/** Each hook once, however many routes lead to its directory. */
export function readHooks(machine: Machine, places: readonly Place[]): Hook[] {
  const hooks = new Map<RootedPath, Hook>();
  for (const placePath of places.flatMap((place) => placePathsOf(machine, place))) {
    const add = (directory: Directory, name: FileName): void => {
      const hook = hooks.has(join(directory.path, name)) ? null : readHook(machine, placePath, directory, name);
      if (hook !== null) hooks.set(hook.path, hook);
    };
    if (placePath.isDirectory) machine.reader.each(placePath.path, add);
    else machine.reader.at(placePath.path, add);
  }
  machine.reader.budget.chargeTo(ROOT_PAYS, ROOT);
  // A shared file that is a link, as /etc/rc.local often is, has its lines at the link's end.
  const isRepeated = ({ place, path, source }: Hook): boolean =>
    place.files === "shared" && source !== path && hooks.get(source)?.place === place;
  return [...hooks.values()].filter((hook) => !isRepeated(hook));
}

/** Whatever is done with a job before the next is asked for is charged to the hook's owner too. */
export function* jobsOf(machine: Machine, hook: Hook, matters: (text: string) => boolean): Generator<Job> {
  const { path: file, target, text, user, place } = hook;
  const {
    userNamed,
    reader: { budget },
  } = machine;
  const isShared = place.files === "shared";
  budget.chargeTo(payerOf(machine, hook), file);
  try {
    if (target !== null && (!isShared || text === ""))
      yield new JobEnvironment(user).job({ file, line: 1, text: `a link to ${target}`, removable: false }, [
        commandOf([file]),
      ]);
    if (budget.affords(0)) yield* jobsIn(place.syntax, { file, text, user, isShared, budget, userNamed, matters });
  } finally {
    budget.chargeTo(ROOT_PAYS, ROOT);
  }
}
