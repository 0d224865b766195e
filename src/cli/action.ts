import { type Outcome, ok, type Problem } from "../base/result.js";
import type { Context } from "../engine/state/context.js";
import type { Environment } from "../os/host.js";
import type { Plan } from "../plan/plan.js";

export type Action = {
  run(context: Context): Outcome<void>;
  /** The warning that a failure becomes, if it is not to fail the command. */
  excuse?(failure: Problem): Problem | null;
};

/** What a request may ask of its surroundings. */
export type Caller = {
  readonly environment: Environment;
  /** To standard output. */
  print(bytes: Uint8Array): Outcome<void>;
  loadPlan(file: string): Outcome<Plan>;
};

export function bind<T>(parsed: Outcome<T>, run: (context: Context, value: T) => Outcome<void>): Outcome<Action> {
  return parsed.ok ? ok({ run: (context) => run(context, parsed.value) }) : parsed;
}
