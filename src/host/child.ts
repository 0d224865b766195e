/** Running another program: no shell, an absolute path, a clean environment, a deadline and bounded output. */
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
};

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
  const settings = {
    cwd: "/",
    env: { PATH: "/usr/sbin:/usr/bin:/sbin:/bin", LC_ALL: "C", ...options.environment },
    stdio: options.silent ? ("ignore" as const) : (["ignore", "pipe", "pipe"] as ["ignore", "pipe", "pipe"]),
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
  if (code !== undefined) return err(`could not be run (${code})`);
  if (child.status === null) return err(`was ended by ${child.signal}`);
  return ok({
    status: child.status,
    stdout: child.stdout ?? Buffer.alloc(0),
    stderr: String(child.stderr ?? "")
      .trim()
      .slice(0, 500),
  });
}
