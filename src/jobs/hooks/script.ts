/** Shell scripts, a line at a time. Every branch counts as taken, and so does a here-document, which something may run. */

import { MAX_STATEMENT_CHARACTERS } from "../../base/limits.js";
import { type Job, JobEnvironment } from "../job.js";
import { logicalLines } from "../logical-lines.js";
import { doubtful, type Form, formOfLine } from "../shell/form.js";
import { parseShell } from "../shell/guessed-commands.js";
import type { ShellScope } from "../shell/scope.js";
import { type Outline, outlineOf } from "../shell/whole-commands.js";
import type { HookSource } from "./source.js";

function formAt(outline: Outline | null, line: number, scope: ShellScope): Form {
  if (outline === null) return doubtful("the file is too large, or does not parse as sh or bash");
  const whole = outline.commands.get(line);
  if (whole === undefined) return doubtful("it is part of a larger command");
  const form = formOfLine(whole.statements, scope);
  const hidden = form.calls.some((call) => "program" in call && outline.defined.has(call.program));
  return hidden ? doubtful("it calls a function or an alias of that name") : form;
}

export function* scriptJobs(
  { file, text: all, user, isShared, budget }: HookSource,
  isProgram: boolean,
): Generator<Job> {
  const environment = new JobEnvironment(user, user?.home);
  const isOutlined = isShared && all.length <= MAX_STATEMENT_CHARACTERS && budget.affords(all.length);
  const outline = isOutlined ? outlineOf(all, isProgram) : null;
  for (const { line, text, continued } of logicalLines(all)) {
    if (!budget.admits(file, line, text)) continue;
    const found = outline?.commands.get(line);
    const whole = found && {
      line,
      lastLine: found.lastLine,
      doubt: found.doubt,
      body: found.body,
      within: found.within,
    };
    const where = { file, line, text, whole, removable: whole !== undefined && !continued };
    yield environment.job(where, parseShell(text), formAt(outline, line, environment.scope));
  }
}
