/** The transactions of a report, for people. */

import type { Guard } from "../../journal/guard.js";
import type { Entry } from "../../journal/manifest.js";
import { isRun } from "../../journal/manifest.js";
import { isPlace } from "../../recovery/guard.js";
import { MAX_ROWS_SHOWN } from "../base/limits.js";
import { counted } from "../base/text.js";
import type { Excerpt } from "../changes/survey.js";
import type { Listed, Shown } from "../engine/state/report.js";
import { placeNamedBy } from "../jobs/hooks/places.js";
import { columns } from "./columns.js";
import type { Finished } from "./finished.js";
import { inheritanceLines, inheritancesOf } from "./inheritance.js";
import { isOver, parkedAtOf, plainTime, retiredAt } from "./listing.js";
import { byWords } from "./log-line.js";
import type { Colour, Paint } from "./paint.js";
import { isBrief } from "./parse.js";
import { printable } from "./quote.js";

const WOULD: Readonly<Record<string, string>> = {
  gc: "discard",
  run: "retire",
  rollback: "change",
  "retire-notifier": "retire",
  maintscript: "change",
  recover: "change",
  reclaim: "change",
};

const HANDING_OVER = ["retire-notifier", "run", "seal", "maintscript", "status"];

/** To a plan, any regular file is a script. */
function labelOfEntry({ kind, path }: Entry): string {
  return kind === "script" && placeNamedBy(path)?.is === "a cron entry" ? "cron" : kind;
}

function colourOf(state: Shown): Colour {
  return state === "damaged" ? "red" : state === "planned" ? "cyan" : state.endsWith("ing") ? "yellow" : "green";
}

function excerptLines({ shown, more }: Excerpt = { shown: [], more: 0 }): string[] {
  const lines = shown.map(({ line, text }) => `${String(line).padStart(8)}: ${printable(text)}`);
  return more === 0 ? lines : [...lines, `    … and ${counted(more, "more line")}`];
}

function guardLines(guards: readonly Guard[], paint: Paint): string[] {
  const [own, places] = [
    guards.filter(({ reason }) => !isPlace(reason)),
    guards.filter(({ reason }) => isPlace(reason)),
  ];
  const rest = `  and ${counted(places.length, "place")} where things are started; --json lists them`;
  return guards.length === 0
    ? []
    : [paint("cyan", "would guard"), ...columns(own.map(({ reason, path }) => [reason, printable(path)])), rest];
}

function eventLines(listed: Listed): string[] {
  const { manifest, times, state } = listed;
  const retired = retiredAt(listed);
  const by = manifest?.by ? ` by ${printable(byWords(manifest.by))}` : "";
  const begun =
    manifest === null || !isRun(manifest) || manifest.kind === "retirement"
      ? "retired"
      : `version ${manifest.version} begun`;
  const events = [
    [retired, state === "rolled-back" ? "begun" : begun, by],
    [state === "rolled-back" ? null : (times?.sealed ?? null), "sealed", ""],
    [isOver(listed) || state === "abandoned" ? (times?.phase ?? null) : null, state, ""],
  ] as const;
  return events.flatMap(([time, event, rest]) => (time === null ? [] : [`  ${event} ${plainTime(time)}${rest}`]));
}

/** Without `--all`, `status` and `verify` leave out what is over, unless that is all there is of a NAME. */
function chosen({ invocation: { command, flags, operands }, report }: Finished): Listed[] {
  const all = report.transactions();
  if ((command !== "status" && command !== "verify") || flags.has("all")) return all;
  const current = all.filter((listed) => !isOver(listed));
  return current.length === 0 && operands.length > 0 ? all.slice(-1) : current;
}

export function transactionLines(finished: Finished, paint: Paint): string[] {
  const { invocation, report } = finished;
  const { command, operands, flags } = invocation;
  const all = chosen(finished);
  const isOne = all.length === 1 || operands.length > 0 || flags.has("all");
  const detailed = flags.has("verbose") || (isOne && !isBrief(invocation) && command !== "seal");
  const labelOf = ({ state }: Listed): string =>
    state === "planned" ? `would ${WOULD[command ?? ""] ?? command}` : state;
  const widest = (text: (listed: Listed) => string): number =>
    all.reduce((most, listed) => Math.max(most, text(listed).length), 0);
  const [labelWidth, nameWidth] = [widest(labelOf), widest(({ name }) => name ?? "?")];
  const lines = all.flatMap((listed) => {
    const { id, name, state, entries } = listed;
    const parts = [
      paint(colourOf(state), labelOf(listed).padEnd(labelWidth)),
      (name ?? "?").padEnd(nameWidth),
      ...(id === null ? [] : [`uid:${id}`]),
      ...(entries.length > 0 ? [counted(entries.length, "entry", "entries")] : []),
    ];
    const head = [parts.join("  "), ...(command === "status" ? eventLines(listed) : [])];
    const isSettled = ["retired", "sealed", "planned"].includes(state) && HANDING_OVER.includes(command ?? "");
    const successors = isSettled ? inheritancesOf(listed, report).flatMap(inheritanceLines) : [];
    if (!detailed) return command === "status" ? head : [...head, ...successors];
    // A preview is there to be read in full.
    const shown =
      state === "planned" || flags.has("all") || flags.has("verbose") ? entries : entries.slice(0, MAX_ROWS_SHOWN);
    const rows = columns(shown.map((entry) => [labelOfEntry(entry), printable(entry.path)]));
    const below = (entry: Entry): string[] => {
      const parked = command === "status" ? parkedAtOf(listed, entry) : null;
      return parked === null ? excerptLines(report.excerpts.get(entry.path)) : [`    parked at ${printable(parked)}`];
    };
    const more =
      entries.length > shown.length ? [`  … and ${entries.length - shown.length} more; --verbose lists them all`] : [];
    const guards = id === null ? guardLines(report.plannedGuards, paint) : [];
    return [
      ...head,
      ...shown.flatMap((entry, at) => [rows[at] ?? "", ...below(entry)]),
      ...more,
      ...successors,
      ...guards,
    ];
  });
  const hidden = report.transactions().length - all.length;
  return hidden === 0
    ? lines
    : [
        ...lines,
        `${counted(hidden, "transaction is", "transactions are")} over; mothball status --all shows the whole history.`,
      ];
}
