/** npm run build [-- --node PATH] */
import { resolve } from "node:path";
import { buildExecutable, defaultNode } from "./compile.js";
import { fail } from "./project.js";

const args = process.argv.slice(2).flatMap((word) => (word.startsWith("--node=") ? ["--node", word.slice(7)] : [word]));
if (args.length !== 0 && (args.length !== 2 || args[0] !== "--node")) fail("usage: npm run build [-- --node PATH]");
await buildExecutable(args.length === 0 ? defaultNode : resolve(process.env.INIT_CWD ?? ".", args[1]));
console.error("Built dist/mothball");
