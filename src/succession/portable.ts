/** Which drop-ins can go from the system to an account, or back. There is no I/O here. */

import { parseUnitFile, splitValue } from "../units/unit-file.js";

/** These mean the same to any manager, and give a unit no right that it lacks. */
const PORTABLE =
  /^(?:Description|Documentation|After|Before|Environment|Restart\w*|Timeout\w+|StartLimit(?:Burst|Interval\w*)|(?:Runtime|Watchdog)\w*Sec|SuccessExitStatus|Memory(?:Min|Low|High|Max|SwapMax)|CPU(?:Quota|Weight)|TasksMax|LogLevelMax|Syslog\w+|On(?:Calendar|\w+Sec)|Persistent|(?:Accuracy|RandomizedDelay)Sec|FixedRandomDelay)$/;

/** Variables with which a loader, a shell or an interpreter is made to run other code. */
const LOADS_CODE =
  /^(?:(?:LD|BASH|GLIBC|GCONV|PYTHON|PERL|RUBY|NODE|JAVA|_JAVA|JDK|DOTNET|LUA|PHP|GIT)\w*|\w*(?:PATH|OPTS|OPTIONS)|ENV|IFS|PS4|SHELL|SHELLOPTS)=/;

/** A path other than a URL's, or a specifier that stands for one. */
const NAMES_FILE = /(?:[=\s"',]|:(?!\/\/)|file:)\.{0,2}\/|%/;

/** Why a drop-in stays behind. It completes the sentence "It …". What an account wrote must not choose the code that another user runs. */
export function reasonToLeaveBehind(text: string, isFromAccount: boolean): string | null {
  for (const { key, value } of parseUnitFile(text)) {
    if (!PORTABLE.test(key)) return `sets ${key}=, which would not mean the same there`;
    const assignments = key === "Environment" && isFromAccount ? splitValue(value).flat() : [];
    const steering = assignments.find((one) => LOADS_CODE.test(one) || NAMES_FILE.test(one));
    if (steering !== undefined || (assignments.length > 0 && value.includes("\\")))
      return `sets ${(steering ?? assignments[0] ?? "").split("=")[0]}, with which the account could steer another user's service`;
  }
  return null;
}
