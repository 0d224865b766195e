/** Another program's command line, split as getopt would. */

export type Split = {
  /** By their names, with the dashes. */
  readonly options: ReadonlyMap<string, string>;
  readonly operands: readonly string[];
  /** What follows the program's own operands. */
  readonly rest: readonly string[];
  /** Every option is one that was listed. */
  readonly known: boolean;
};

/**
 * `listed` has getopt's string of letters, and then the long options, all with `:` after those that take a value. Any
 * other option is taken for a flag. The first word after `own` operands begins the rest.
 */
export function splitOptions(listed: string, args: readonly string[], own = Number.POSITIVE_INFINITY): Split {
  const [letters = "", ...long] = listed.split(" ");
  const [options, operands] = [new Map<string, string>(), [] as string[]];
  let [at, known, ended] = [0, true, false];
  const add = (name: string, isListed: boolean, value: string | undefined): void => {
    known &&= isListed;
    options.set(name, options.has(name) ? `${options.get(name)}\n${value ?? ""}` : (value ?? ""));
  };
  for (let word = args[0]; word !== undefined; word = args[++at]) {
    if (ended || !word.startsWith("-")) {
      if (operands.length === own) break;
      operands.push(word);
    } else if (word === "--") ended = true;
    else if (word === "-" || word.startsWith("--")) {
      const [name = "", attached] = word.split(/=(.*)/s);
      const takesValue = long.includes(`${name}:`);
      add(name, takesValue || long.includes(name), attached ?? (takesValue ? args[++at] : undefined));
    } else {
      for (let index = 1; index < word.length; index++) {
        const letter = word.charAt(index);
        const takesValue = letters.includes(`${letter}:`);
        add(`-${letter}`, letters.includes(letter), takesValue ? word.slice(index + 1) || args[++at] : undefined);
        if (takesValue) break;
      }
    }
  }
  return { options, operands, rest: args.slice(at), known };
}
