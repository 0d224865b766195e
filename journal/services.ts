import { isUnitName } from "../src/base/names.js";
import { isResolvedPath } from "../src/base/path.js";
import type { Handover, RecordedProcess, ServiceRecord, UnitState } from "../src/base/units.js";
import { either, isCount, isFlag, isText, isUserId, listOf, objectOf, oneOf, optional } from "./formats/shape.js";

const isManager = either(oneOf("system"), isUserId);

const isUnitState = objectOf<UnitState>({
  name: isUnitName,
  manager: isManager,
  enabled: isFlag,
  active: isFlag,
  invocation: isText,
  generated: isFlag,
  upheld: isFlag,
});

const isHandover = objectOf<Handover>({
  old: either(isUnitName, isResolvedPath),
  successor: isUnitName,
  audience: either(oneOf("users"), isManager),
  home: either(oneOf(null), isResolvedPath),
  standing: oneOf("absent", "kept", "disabled", "enabled"),
  earlier: oneOf("enabled", "disabled", "absent"),
  activity: listOf(objectOf<Handover["activity"][number]>({ manager: isManager, old: isFlag, successor: isFlag })),
});

/** The running side's keys in a manifest. A reader that does not know them ignores them. */
export const isServiceRecord = objectOf<Omit<ServiceRecord, "running">>({
  unitStates: optional(listOf(isUnitState)),
  everyHome: optional(isFlag),
  processesToEnd: optional(listOf(objectOf<RecordedProcess>({ pid: isCount, started: isCount, path: isResolvedPath }))),
  handovers: optional(listOf(isHandover)),
});
