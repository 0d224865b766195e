/** Runs the files in the order given, which `node --test` would sort. Many tests wait for a boot or a disk, so more run than there are cores. */
import { availableParallelism } from "node:os";
import { run } from "node:test";
import { spec } from "node:test/reporters";

run({ files: process.argv.slice(2), concurrency: availableParallelism() + 2 })
  .on("test:fail", () => {
    process.exitCode = 1;
  })
  .compose(new spec())
  .pipe(process.stdout);
