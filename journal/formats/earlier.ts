/** The records of earlier formats are read into today's model here, so that nothing else has to know of them. */

import { DEFAULT_SETTLE_SECONDS } from "../../src/base/limits.js";
import { isEnablingDirectory } from "../../src/base/names.js";
import { nameOf, parentOf } from "../../src/base/path.js";
import { NO_OLD_SETTINGS, type UnitState } from "../../src/base/units.js";
import type { Decoder } from "../envelope.js";
import { asIs } from "../envelope.js";
import { isParked, kindOfRun, type Manifest } from "../manifest.js";
import { isManifest } from "./current.js";
import { isInstallRecord, isInventoryRecord } from "./guards.js";
import type { Shape } from "./shape.js";

const NEW_IN_4 = {
  kind: "retirement",
  version: null,
  run: null,
  data: [],
  accounts: [],
  dependents: [],
  ownManager: "system",
};

/** What formats 1 and 2 left out where there was nothing to say. They never listed the links that were there. */
const UNSAID = {
  ...NEW_IN_4,
  retiredAt: null,
  by: null,
  instance: null,
  unitStates: [],
  everyHome: false,
  linksBefore: [],

  guards: [],
  currentUnits: [],
  pauses: false,
  activeBefore: [],
  settleMs: 1000 * DEFAULT_SETTLE_SECONDS,
};

/** The first release listed only what ran. If anything did, it had seen that the system's other units did not. */
function statesImpliedBy({ units, running, entries }: Manifest): UnitState[] {
  const linked = new Set(
    entries.filter(({ path }) => isEnablingDirectory(parentOf(path))).map(({ path }) => nameOf(path)),
  );
  const active = new Set(running.filter(({ manager }) => manager === "system").map(({ name }) => name));
  return units
    .filter(({ audience }) => running.length > 0 && audience === "system")
    .map(({ name }) => ({
      name,
      manager: "system",
      enabled: linked.has(name),
      active: active.has(name),
      invocation: "",
      generated: false,
    }));
}

function listIn(body: object, key: string): object[] {
  return [(body as Record<string, object | undefined> | null)?.[key] ?? []].flat();
}

/** Two flags stood in place of a kind, and versions were not counted: any upgrade is the second. */
function withKind(manifest: Manifest, body: object): Manifest {
  const [run, upgrade] = ["run", "upgrade"].map((flag) => (body as Record<string, unknown>)[flag] === true);
  return run ? { ...manifest, kind: kindOfRun(manifest, upgrade === true), version: upgrade ? 2 : 1 } : manifest;
}

function fromFormat1Or2(body: unknown, version: number): Manifest | null {
  if (typeof body !== "object" || body === null || !("running" in body) || !Array.isArray(body.running)) return null;
  const running = body.running.map((unit: object) => ({ ...unit, wasWell: true, onStart: "nothing" }));
  const handovers = listIn(body, "handovers").map((one) => ({
    ...one,
    ...NO_OLD_SETTINGS,
    activity: listIn(one, "activity").map((seen) => ({ ...seen, failed: false })),
  }));
  const processesToEnd = listIn(body, "processesToEnd").map((one) => ({ ...one, host: null }));
  const ifRunning = "processesToEnd" in body ? "stop" : "warn";
  const manifest = { ...UNSAID, ...body, run: null, running, handovers, processesToEnd, ifRunning };
  if (!isManifest(manifest) || (version === 1 && !manifest.entries.every(isParked))) return null;
  const read = withKind(manifest, body);
  return "unitStates" in body ? read : { ...read, unitStates: statesImpliedBy(read) };
}

/** The keys that format 3 spelt otherwise, at any depth. No key of a record is a user's text. */
const KEYS_OF_3: Readonly<Record<string, string>> = {
  incumbents: "currentUnits",
  bound: "managed",
  censuses: "activeBefore",
  cover: "reason",
  withheld: "notApplied",
  twinOf: "sameFileAs",
};

function respelt(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(respelt);
  return Object.fromEntries(Object.entries(value).map(([key, one]) => [KEYS_OF_3[key] ?? key, respelt(one)]));
}

/** `unsaid` is what format 3 would have said. */
function since3<T>(fits: Shape<T>, unsaid: object): Decoder<T> {
  return (body, version) => asIs(fits)(version === 3 ? { ...(respelt(body) as object), ...unsaid } : body, version);
}

function fromFormat3(body: unknown): Manifest | null {
  const handovers = listIn(body as object, "handovers").map((one) => ({ ...one, from: null }));
  const manifest = since3(isManifest, { ...NEW_IN_4, handovers })(body, 3);
  return manifest && withKind(manifest, body as object);
}

export const readManifest: Decoder<Manifest> = (body, version) =>
  version < 3 ? fromFormat1Or2(body, version) : version === 3 ? fromFormat3(body) : asIs(isManifest)(body, version);

export const readInstall = since3(isInstallRecord, { data: [], dataCopies: [], touched: [], isIdle: false });

export const readInventory = since3(isInventoryRecord, {});
