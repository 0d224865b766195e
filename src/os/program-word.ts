import { isSea } from "node:sea";
import { lastPart } from "../base/path.js";
import { firstExecutable } from "./child.js";

/** `mothball` if the caller's PATH has one. A vendored copy gives its own path, unless its name means one command. */
export function programWord(): string {
  const places = (process.env.PATH ?? "").split(":").filter((directory) => directory.startsWith("/"));
  const isOnPath = firstExecutable(...places.map((directory) => `${directory}/mothball`)) !== undefined;
  return isOnPath || !isSea() || lastPart(process.execPath) === "retire-notifier" ? "mothball" : process.execPath;
}
