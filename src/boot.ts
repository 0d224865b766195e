/**
 * The executable's entry point: it runs the bundle from V8's code cache, which saves compiling it on
 * every start. Node's own `useCodeCache` prints a warning when NODE_OPTIONS changes a V8 flag. Here
 * a cache that V8 rejects is simply not used.
 */
import { getRawAsset } from "node:sea";
import { Script } from "node:vm";

const asset = (name: string): Buffer => Buffer.from(getRawAsset(name) as ArrayBuffer);

const script = new Script(asset("bundle.js").toString("latin1"), {
  filename: "mothball",
  cachedData: asset("bundle.cache"),
});
(script.runInThisContext() as (load: NodeJS.Require) => void)(require);
