/** In a shell file, a line's meaning depends on what encloses it, and on whether it can be reached. */

import { hashOf } from "../../../base/hash.js";
import { Flow, usesJob } from "../../../jobs/shell/flow.js";
import { statementsOf } from "../../../jobs/shell/grammar.js";
import { type List, partsOf, type Statement, wordsOf } from "../../../jobs/shell/tree.js";
import type { Lines } from "../text.js";
import { ATTACHED, Contexts, INERT, PLAIN, UNKNOWN, within } from "./contexts.js";

const [UNREACHED, INSIDE] = [1, 2];

/** Without what is only layout. */
const hashOfHeading = (text: string): number => hashOf(text.replace(/(?:^|\s)#.*|[\s;]+/g, ""));

class Walk {
  readonly flow = new Flow();
  /** The context of a line that begins in the middle of the last statement, or in its here-document. */
  #inside = PLAIN;

  constructor(readonly contexts: Contexts) {}

  /** The places between one statement and the next. */
  gap(lead: number, to: number, context: number): void {
    if (lead < 0) return;
    this.contexts.fill(lead - 1, this.#inside);
    this.contexts.fill(to, context);
  }

  /** Gives the context of what follows it. */
  statement(statement: Statement, here: number): number {
    const { flow } = this;
    this.gap(statement.lead, statement.from, flow.readsStatus(statement) ? here | ATTACHED : here);
    for (const { commands } of statement.pipelines) {
      for (const command of commands) {
        const name = wordsOf(command)[0]?.text ?? "";
        this.#inside = within(here, hashOf(name, INSIDE)) | INERT;
        if (usesJob(command)) this.contexts.bindSinceMark();
        for (const part of partsOf(command)) this.#list(part, within(here, hashOfHeading(part.heading + part.role)));
        flow.learn(command);
      }
    }
    this.contexts.fill(statement.to - 1, this.#inside);
    if (statement.background) this.contexts.mark();
    return (here & INERT) === 0 && flow.ends(statement) ? within(here, UNREACHED) | INERT : here;
  }

  #list({ statements, lead, to }: List, context: number): void {
    this.gap(
      lead,
      to,
      statements.reduce((here, statement) => this.statement(statement, here), context),
    );
  }
}

export function shellContextsOf(lines: Lines): Contexts {
  const { text } = lines;
  const walk = new Walk(new Contexts(lines));
  if (text.startsWith("#!")) walk.contexts.fill(0, PLAIN | ATTACHED);
  const reading = statementsOf(text, walk.flow.isIdle);
  let here = PLAIN;
  let next = reading.next();
  for (; !next.done; next = reading.next()) here = walk.statement(next.value, here);
  const { lead, to, parsed } = next.value;
  walk.gap(parsed && lead < 0 ? to : lead, to, here);
  walk.contexts.fill(text.length, UNKNOWN);
  return walk.contexts;
}
