import { cached } from "./debian.js";

/** The prefix of conda-forge's Node of that major version. It finds its libraries relative to itself. */
export function condaNode(major) {
  return `${cached(`node-${major}`, `micromamba create --yes --quiet --prefix "$1/node" --channel conda-forge nodejs=${major}`)}/node`;
}
