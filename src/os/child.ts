/** Running another program: no shell, an absolute path, a clean environment, a deadline and bounded output. */
import type { StdioOptions } from "node:child_process";
import { accessSync, constants } from "node:fs";
import { MAX_CHILD_OUTPUT_BYTES } from "../base/limits.js";
import { err, ok, type Result } from "../base/result.js";

export type Exited = { readonly status: number; readonly stdout: Buffer; readonly stderr: string };

export type ChildOptions = {
  readonly deadlineMs: number;
  readonly user?: { readonly uid: number; readonly gid: number };
  readonly environment?: Readonly<Record<string, string>>;
  /** For a program that may leave a child of its own holding the pipes. */
  readonly silent?: true;
  /** A descriptor to read from, or the bytes themselves. */
  readonly stdin?: number | Buffer;
};

export const CLEAN_ENVIRONMENT = { PATH: "/usr/sbin:/usr/bin:/sbin:/bin", LC_ALL: "C" };

/** As much of a child's complaint as fits in a message. */
export function excerpt(stderr: Buffer | null): string {
  return (stderr?.toString("utf8") ?? "").trim().slice(0, 500);
}

export function firstExecutable(...paths: readonly string[]): string | undefined {
  return paths.find((path) => {
    try {
      accessSync(path, constants.X_OK);
      return true;
    } catch {
      return false;
    }
  });
}

/** The error completes the sentence "PROGRAM …". */
export function runChild(program: string, args: readonly string[], options: ChildOptions): Result<Exited, string> {
  const { stdin } = options;
  const output = options.silent ? "ignore" : "pipe";
  const settings = {
    cwd: "/",
    env: { ...CLEAN_ENVIRONMENT, ...options.environment },
    stdio: [typeof stdin === "object" ? "pipe" : (stdin ?? "ignore"), output, output] satisfies StdioOptions,
    ...(typeof stdin === "object" && { input: stdin }),
    timeout: Math.min(options.deadlineMs, 2 ** 31 - 1),
    killSignal: "SIGKILL" as const,
    maxBuffer: MAX_CHILD_OUTPUT_BYTES,
    // Its own session: a Ctrl-C or a hang-up is mothball's to act on, between steps.
    detached: true,
    ...options.user,
  };
  // Loaded here because most runs start no child, and the module takes milliseconds to load.
  const child = process.getBuiltinModule("node:child_process").spawnSync(program, args, settings);
  const code = (child.error as NodeJS.ErrnoException | undefined)?.code;
  if (code === "ETIMEDOUT") return err(`did not finish within ${Math.round(options.deadlineMs / 1000)} s`);
  if (code === "ENOBUFS") return err(`printed more than ${MAX_CHILD_OUTPUT_BYTES} bytes`);
  // A child need not read all of its input.
  if (code !== undefined && code !== "EPIPE") return err(`could not be run (${code})`);
  if (child.status === null) return err(`was ended by ${child.signal}`);
  return ok({
    status: child.status,
    stdout: child.stdout ?? Buffer.alloc(0),
    stderr: excerpt(child.stderr),
  });
}
