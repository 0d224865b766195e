/** npm run build [-- --node PATH] */
import { resolve } from "node:path";
import { buildExecutable, defaultNode } from "./compile.js";
import { fail } from "./project.js";

const args = process.argv.slice(2).flatMap((word) => (word.startsWith("--node=") ? ["--node", word.slice(7)] : [word]));
const [flag, node] = args;
if (args.length !== 0 && (args.length !== 2 || flag !== "--node")) fail("usage: npm run build [-- --node PATH]");
await buildExecutable(node === undefined ? defaultNode : resolve(process.env.INIT_CWD ?? ".", node));
console.error("Built dist/mothball");
