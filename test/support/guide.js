import { readFileSync } from "node:fs";
import { at } from "../../scripts/project.js";

/** The text of the packager's guide's code block with this label. */
export function recipe(label) {
  const blocks = [...readFileSync(at("docs", "packaging.md"), "utf8").matchAll(/^```\w+ (\S+)\n(.*?)^```$/gms)];
  return blocks.find((block) => block[1] === label)[2];
}
