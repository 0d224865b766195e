/**
 * Whether a process executes a retired file. It is certain only on evidence that cannot have changed since the process
 * started: the inode that it runs or holds open, or an absolute path with no link on it that is newer than the process.
 * A path alone proves nothing either way, since a container may have another file there.
 */

import { ancestorsOf, lastPart, type RootedPath } from "../../base/path.js";
import { MAX_WORDS_BEFORE_SCRIPT, SHEBANG_BYTES } from "../limits.js";
import { isPresent, isSameFile, peekBytes, peekLink, peekStat } from "../peek.js";
import { hasOwnTitle, isStartedBy, scriptOf } from "./interpreters.js";
import { executedPathOf, pathsInHeapOf } from "./memory.js";
import type { RetiredFiles } from "./retired-files.js";
import { argumentsOf, type Status, statusOf, timeOf, variableOf } from "./table.js";

export type Evidence = { readonly path: RootedPath; readonly certain: boolean };

const DELETED = " (deleted)";
const SHELL = /\/(?:(?:a|ba|da|k|mk|z)?sh(?:93|-static)?|busybox)$/;
/** Where bash and dash keep their script open. */
const SCRIPT_DESCRIPTORS = ["fd/255", "fd/10"];
const SCRIPT_SUFFIX = /\.(?:pl|py|rb|[cm]?js|php|lua)$/;

/** The process has this root, and finds there what mothball finds, or else the same directory without it. */
function seesAlike(pid: number, place: string): boolean {
  const root = `/proc/${pid}/root`;
  const nearest = [place, ...ancestorsOf(place as RootedPath)].find((at) => isPresent(at) || isPresent(root + at));
  return isSameFile(root, "/") && (nearest === undefined || isSameFile(root + nearest, nearest));
}

/** The retired file behind a link of /proc. One that was deleted or upgraded while it ran counts as its path. */
function retiredBehind(files: RetiredFiles, pid: number, link: string, target: string): RootedPath | null {
  const path = files.at(target);
  if (path !== null && isSameFile(`/proc/${pid}/${link}`, target)) return path;
  if (!target.endsWith(DELETED)) return null;
  const gone = target.slice(0, -DELETED.length) as RootedPath;
  // A file that is really called "… (deleted)" is no earlier version of anything.
  if (isSameFile(`/proc/${pid}/${link}`, `/proc/${pid}/root${target}`)) return null;
  const earlier = files.at(gone) ?? (files.has(gone) && !files.isReplaced(gone) ? gone : null);
  return earlier !== null && seesAlike(pid, files.placeOf(earlier)) ? earlier : null;
}

/** The process that was given the script: itself, or the one that it is a fork of. Undefined if that has ended. */
function originOf(status: Status): Status | undefined {
  if (!status.isCopy) return status;
  const parent = statusOf(status.parent);
  const isSame = parent !== null && String(argumentsOf(parent.pid)) === String(argumentsOf(status.pid));
  return isSame ? originOf(parent) : undefined;
}

function byAbsolutePath(files: RetiredFiles, status: Status, script: string): Evidence | null {
  const resolved = files.resolve(script);
  if (resolved === null) return null;
  const { path, linkedAt } = resolved;
  if (!files.has(path) || !seesAlike(status.pid, files.placeOf(path))) return null;
  const origin = originOf(status);
  // Parking a link changes its time, and an installer may fill the path again, so what was known before the move still counts.
  const isProven = files.proven.some(({ pid, started }) =>
    [status, origin].some((one) => one?.pid === pid && one.started === started),
  );
  if ((files.isReplaced(path) || files.leadsToNewFile(script)) && !isProven) return null;
  return { path, certain: isProven || linkedAt === 0 || linkedAt < timeOf(origin?.started ?? 0) };
}

/** Its directory may have changed since, and `PWD` may have been stale at the start. Only together do they settle it. */
function byPath(files: RetiredFiles, status: Status, script: string): Evidence | null {
  if (script.startsWith("/")) return byAbsolutePath(files, status, script);
  const current = peekLink(`/proc/${status.pid}/cwd`);
  const directories = [current && (files.at(current) ?? current), variableOf(status.pid, "PWD")];
  const paths = directories.map((directory) => (directory?.startsWith("/") ? `${directory}/${script}` : null));
  const [now, first] = paths.map((path) => (path === null ? null : byAbsolutePath(files, status, path)));
  const isElsewhere = paths.some((path) => path !== null && isPresent(`/proc/${status.pid}/root${path}`));
  const path = now?.path ?? first?.path ?? (isElsewhere ? undefined : files.guess(script));
  if (path === undefined || !seesAlike(status.pid, files.placeOf(path))) return null;
  return { path, certain: now?.certain === true && first?.certain === true && now.path === first.path };
}

/** A shell holds its script open, which tells which file it is, whatever has become of its path. */
function ofShell(files: RetiredFiles, status: Status, script: string): Evidence | null {
  const open = SCRIPT_DESCRIPTORS.map((link) => {
    const target = peekLink(`/proc/${status.pid}/${link}`) ?? "";
    return { name: lastPart(target).replace(DELETED, ""), path: retiredBehind(files, status.pid, link, target) };
  });
  const sameName = open.find(({ name }) => name === lastPart(script));
  if (sameName !== undefined) return sameName.path && { path: sameName.path, certain: true };
  const named = byPath(files, status, script);
  const held = open.find(({ path }) => path !== null)?.path ?? null;
  return held === null ? named : { path: held, certain: held === named?.path };
}

function firstLineOf(files: RetiredFiles, path: RootedPath): string {
  const place = files.placeOf(path);
  return peekStat(place)?.isFile() ? (peekBytes(place, 0n, SHEBANG_BYTES).toString().split("\n")[0] ?? "") : "";
}

/** `env -S` gives any program any options. Then the script's own first line says where its name stands. */
function scriptAfterEnv(files: RetiredFiles, status: Status, argv: readonly string[]): string | undefined {
  return argv.slice(0, MAX_WORDS_BEFORE_SCRIPT).find((word, at) => {
    const path = at > 0 && word.includes("/") && !word.startsWith("-") ? byPath(files, status, word)?.path : undefined;
    return path !== undefined && isStartedBy(firstLineOf(files, path), argv.slice(0, at));
  });
}

function behindTitle(files: RetiredFiles, status: Status, executable: string): Evidence | null {
  const executed = executedPathOf(status.pid);
  if (executed !== undefined && !isSameFile(executed, executable)) return byPath(files, status, executed);
  const path = pathsInHeapOf(status.pid)
    .flatMap((one) => byPath(files, status, one)?.path ?? [])
    .find((one) => SCRIPT_SUFFIX.test(one) || firstLineOf(files, one).startsWith("#!"));
  return path === undefined ? null : { path, certain: false };
}

export function evidenceAgainst(files: RetiredFiles, status: Status): Evidence | null {
  const link = peekLink(`/proc/${status.pid}/exe`);
  if (link === null) return null;
  const itself = retiredBehind(files, status.pid, "exe", link);
  if (itself !== null) return { path: itself, certain: true };
  const [executable, argv] = [link.replace(DELETED, ""), argumentsOf(status.pid)];
  const isShell = SHELL.test(executable);
  const script = scriptOf(executable, status.name, argv) || scriptAfterEnv(files, status, argv);
  if (script) return (isShell ? ofShell : byPath)(files, status, script);
  return !isShell && hasOwnTitle(executable, argv) ? behindTitle(files, status, executable) : null;
}
