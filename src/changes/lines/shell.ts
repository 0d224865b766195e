/** Which files a shell reads, and which shells. */

import { nameOf, parentOf, type RootedPath } from "../../base/path.js";
import type { Shell } from "../../host/shell-syntax.js";
import type { Lines } from "./text.js";

/** Files that a shell reads although no `#!` line says so. zsh's are mostly bash's grammar too. */
const SOURCED_NAME =
  /\.(?:ba|z|k)?sh$|^\.?(?:z|x|bash_)?profile$|^\.?(?:bash\.)?(?:ba|z|k|mk)?shrc(?:\.local)?$|^\.?bash[_.]\w+$|^\.?z(?:shenv|login|logout)$|^\.?x(?:initrc|session|sessionrc)$|^(?:rc|boot)\.local$/;
const SOURCED_DIRECTORY =
  /^\/etc\/(?:default|sysconfig|conf\.d)$|\/(?:profile|bashrc|Xsession|xinitrc|bash_completion)\.d$/;

/** None for a crontab or the like, which may happen to parse, and is no worse if it stops. */
export function shellsFor(path: RootedPath, lines: Lines): readonly Shell[] {
  const first = lines.key(0);
  if (first.startsWith("#!")) {
    if (/[!/ ]bash(?:\s|$)/.test(first)) return ["bash"];
    return /[!/ ](?:da|a|k|mk|z)?sh(?:\s|$)/.test(first) ? ["sh", "bash"] : [];
  }
  return SOURCED_NAME.test(nameOf(path)) || SOURCED_DIRECTORY.test(parentOf(path)) ? ["sh", "bash"] : [];
}
