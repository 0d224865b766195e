/** `history` and `diff`, for people. */

import { readableSize } from "../base/text.js";
import type { HistoryLine, ShownChange } from "../engine/state/report.js";
import { columns } from "./columns.js";
import type { Finished } from "./finished.js";
import { plainTime } from "./listing.js";
import type { Colour, Paint } from "./paint.js";
import { printable, printableLines, shellWord } from "./quote.js";

const RESULTS: Readonly<Record<HistoryLine["result"], string>> = {
  installed: "installed",
  unchanged: "no change",
  "rolled-back": "rolled back to",
  failed: "failed",
  retired: "retired",
  uninstalled: "uninstalled",
  undone: "undone",
};

export function historyLines({ report }: Finished): string[] {
  const rows = (report.history ?? []).map(({ version, time, result, standing, keptBytes, command }) => [
    String(version ?? "-"),
    time === null ? "-" : plainTime(time),
    RESULTS[result],
    standing === "in-service" ? "in service" : (standing ?? "-"),
    keptBytes === 0 ? "-" : readableSize(keptBytes),
    version === 0 && command.length === 0 ? "(without mothball)" : command.map(shellWord).join(" "),
  ]);
  const table = rows.length === 0 ? [] : [["VERSION", "TIME", "RESULT", "NOW", "KEPT", "COMMAND"], ...rows];
  const widthOf = (column: number): number => table.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0);
  const widths = table[0]?.map((_, column) => widthOf(column)) ?? [];
  return table.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join("  ")
      .trimEnd(),
  );
}

function detailOf({ from, to }: ShownChange): string {
  if (from === null || to === null) return (from ?? to)?.target ? ` -> ${(from ?? to)?.target}` : "";
  const facts = (file: NonNullable<ShownChange["from"]>): Record<string, string> => ({
    type: file.type,
    mode: file.mode,
    owner: `${file.uid}:${file.gid}`,
    target: file.target ?? "none",
    size: readableSize(file.size),
  });
  const [a, b] = [facts(from), facts(to)];
  const other = Object.keys(a).filter((key) => a[key] !== b[key]);
  return other.length === 0 ? "" : ` (${other.map((key) => `${key} ${a[key]} to ${b[key]}`).join(", ")})`;
}

function patchLines({ path, from, to, patch }: ShownChange, paint: Paint): string[] {
  const colourOf = (line: string): Colour | null =>
    line.startsWith("+") ? "green" : line.startsWith("-") ? "red" : null;
  const hunks = (patch ? printableLines(patch).slice(0, -1).split("\n") : []).map((line) => {
    const colour = colourOf(line);
    return colour === null ? line : paint(colour, line);
  });
  const side = (file: unknown, prefix: string): string => (file === null ? "/dev/null" : prefix + printable(path));
  return hunks.length === 0 ? [] : ["", `--- ${side(from, "a")}`, `+++ ${side(to, "b")}`, ...hunks];
}

export function diffLines({ report, invocation }: Finished, paint: Paint): string[] {
  const { diff } = report.extras;
  if (diff === undefined) return [];
  const { name, from, to, files, units } = diff;
  const switched = units.filter(({ wasEnabled, enabled }) => wasEnabled !== enabled);
  const rows: [string, string][] = [
    ...files.map((one): [string, string] => [
      one.change === "rights" ? "changed" : one.change,
      printable(one.path + detailOf(one)),
    ]),
    ...switched.map((unit): [string, string] => [unit.enabled ? "enabled" : "disabled", printable(unit.name)]),
  ];
  const head =
    invocation.command === "diff"
      ? `${name}, from version ${from} to ${to}`
      : `${name} would go from version ${from} to ${to}`;
  return [
    `${head}${rows.length === 0 ? ": no file differs." : ":"}`,
    ...columns(rows),
    ...files.flatMap((one) => patchLines(one, paint)),
  ];
}
