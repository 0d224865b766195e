/** Edits needed to turn `a` into `b`; swapping two neighbours counts as one. */
function distance(a: string, b: string): number {
  const rows: number[][] = [];
  const cell = (i: number, j: number): number => (i < 0 || j < 0 ? Math.max(i, j) + 1 : (rows[i]?.[j] ?? 0));
  for (let i = 0; i < a.length; i++) {
    const row: number[] = [];
    rows.push(row);
    for (let j = 0; j < b.length; j++) {
      const swapped = i > 0 && j > 0 && a[i] === b[j - 1] && a[i - 1] === b[j] ? cell(i - 2, j - 2) + 1 : Infinity;
      row.push(Math.min(cell(i - 1, j) + 1, cell(i, j - 1) + 1, cell(i - 1, j - 1) + (a[i] === b[j] ? 0 : 1), swapped));
    }
  }
  return cell(a.length - 1, b.length - 1);
}

/** " Did you mean …?" for the known word nearest to a mistyped one, or nothing if none is near. */
export function suggestion(typed: string, known: readonly string[]): string {
  const word = typed.toLowerCase().slice(0, 40);
  const bare = word.replace(/^-+/, "");
  let best = "";
  let least = Math.max(1, Math.floor(word.length / 3)) + 1;
  for (const candidate of known) {
    const lower = candidate.toLowerCase();
    const cost = bare.length >= 3 && lower.replace(/^-+/, "").startsWith(bare) ? 0.5 : distance(word, lower);
    if (cost < least) [best, least] = [candidate, cost];
  }
  return best === "" ? "" : ` Did you mean ${best}?`;
}
