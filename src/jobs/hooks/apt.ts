/** apt's configuration, as apt.conf(5) gives it. A setting is a job too: it shows that a file has other uses. */

import { MAX_VARIABLE_CHARACTERS } from "../../base/limits.js";
import { lastPart } from "../../base/path.js";
import { type Job, JobEnvironment, settingOf } from "../job.js";
import { pathsIn } from "../shell/guessed-commands.js";
import type { HookSource } from "./source.js";

const TOKEN = /"[^"\n]*"?|\/\*.*?(?:\*\/|$)|#(?:clear|include)\b|(?:\/\/|#)[^\n]*|[{};\n]|[^\s{};"]+/gs;
const RUNS_ITS_VALUE = /-Invoke\b|Pre-Install-Pkgs|AptCli::Hooks|Proxy-?Auto-?Detect|^Dir::Bin::/i;
/** One statement, one item of a list, or one list of one item, with perhaps a comment after it. */
const WHOLE_STATEMENT = /^(?:[\w:/.-]+\s*)?(?:"[^"]*"\s*;|\{\s*"[^"]*"[\s;]*\}[\s;]*)(?:\s*\/\/.*)?$/;

export function* aptJobs({ file, text: whole, budget }: HookSource): Generator<Job> {
  const lines = whole.split("\n").map((text) => text.trim());
  /** The full key of each open brace. */
  const scopes: string[] = [];
  let words: string[] = [];
  let [line, startLine] = [1, 1];
  const keyWith = (name = ""): string => [scopes.at(-1) ?? "", name].filter((part) => part !== "").join("::");
  for (const [token] of `${whole}\n;`.matchAll(TOKEN)) {
    if (token === "\n") line++;
    else if (token.startsWith("/*")) line += token.split("\n").length - 1;
    else if (/^(?:\/\/|#(?!clear$|include$))/.test(token)) continue;
    else if (token === "{") {
      scopes.push(keyWith(words[0]).slice(0, MAX_VARIABLE_CHARACTERS));
      words = [];
    } else if (token !== ";" && token !== "}") {
      if (words.push(token) === 1) startLine = line;
    } else {
      const value = words.at(-1)?.replace(/^"|"$/g, "");
      const key = keyWith(words.length > 1 ? words[0] : "");
      const removable = startLine === line && WHOLE_STATEMENT.test(lines[line - 1] ?? "");
      const where = {
        file,
        line: startLine,
        key,
        removable,
        text: removable ? (lines[line - 1] ?? "") : words.join(" "),
      };
      if (value !== undefined && budget.admits(file, startLine, where.text))
        yield RUNS_ITS_VALUE.test(key)
          ? new JobEnvironment(null).shellJob(where, value)
          : settingOf(where, pathsIn(value));
      if (token === "}") scopes.pop();
      words = [];
    }
  }
}

/** Whether a key holds a program's own settings: `DPkg::Tools::Options::PROGRAM::Version`, or one named after it. */
export function isKeyOf(key: string, program: string): boolean {
  if (key.includes(`::${program}::`)) return true;
  const plain = (text: string): string => text.toLowerCase().replace(/[-_]/g, "");
  const name = plain(lastPart(program).replace(/\.\w+$/, ""));
  if (/^(?:Acquire|APT::(?:Get|Periodic))::/i.test(key) || /^(?:apt|dpkg|dir|)$/.test(name)) return false;
  return key.split("::").some((part) => plain(part) === name || plain(part.replace(/-\w+$/, "")) === name);
}
