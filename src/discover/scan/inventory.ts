/** The notifiers that no installed package owns: how an administrator learns what there is to retire. */
import { templateOf } from "../../base/names.js";
import { nameOf, parentOf, type RootedPath } from "../../base/path.js";
import { isCommonTool } from "../references/acts.js";
import { isLauncher } from "../references/launchers.js";
import { isScript } from "../references/syntax.js";
import type { Footprint } from "./footprint.js";
import type { ReadHook, Surroundings } from "./surroundings.js";
import { type Seed, trace } from "./trace.js";

export type Notifier = {
  /** Given these, `scan` prints its plan. */
  readonly targets: readonly string[];
  readonly paths: readonly string[];
  /** In files that it shares. */
  readonly lines: readonly { readonly path: string; readonly line: number }[];
  /** The programs and units that it refers to, and that are not there. */
  readonly missing: readonly string[];
  readonly dangling: boolean;
};

/** `path` is where it is, or would be. Once a footprint has that, the lead needs no following. */
type Lead = { readonly seed: Seed; readonly path: RootedPath };

const OWN_UNIT = "mothball-recover.service";
const STARTS_PROGRAMS = /\.(?:service|timer|path|socket)$/;

function isOwned({ packages, machine }: Surroundings, path: RootedPath): boolean {
  return machine.resolver.trail(path).hops.some((hop) => packages.ownerOf(hop)?.installed);
}

/** Services come first, since a named service leads to all its triggers. */
function unitLeads({ units }: Surroundings): Lead[] {
  const starting = units.filter(
    ({ name, file }) => STARTS_PROGRAMS.test(name) && file.tier !== "runtime" && name !== OWN_UNIT,
  );
  return starting
    .sort((a, b) => Number(b.name.endsWith(".service")) - Number(a.name.endsWith(".service")))
    .map(({ file, set }) => ({ path: file.path, seed: set.scope.audience === "system" ? file.name : file.path }));
}

/** Links that enable a unit, or an init script, that is no longer there. */
function danglingLeads({ sets, links, machine }: Surroundings): Lead[] {
  const isDangling = (path: RootedPath): boolean => machine.resolver.trail(path).end === null;
  const ofUnits = sets.flatMap((set) =>
    set.items
      .filter(
        ({ name, path, tier, target }) =>
          tier === "admin" &&
          target !== null &&
          target !== "/dev/null" &&
          STARTS_PROGRAMS.test(name) &&
          (!set.has(name) || set.realName(name) !== name) &&
          isDangling(path),
      )
      .map(({ name, path }) => ({ path, seed: set.scope.audience === "system" ? templateOf(name) : path })),
  );
  const ofScripts = [...links].filter((path) => /^rc.\.d$/.test(nameOf(parentOf(path))) && isDangling(path));
  return [...ofUnits, ...ofScripts.map((path) => ({ path, seed: machine.resolver.trail(path).hops.at(-1) ?? path }))];
}

function hookLeads({ hooks }: Surroundings): Lead[] {
  const startsSomething = ({ place, jobs }: ReadHook): boolean =>
    place.syntax === "program" || jobs.some(({ acts }) => acts.some((act) => !("serves" in act && act.serves)));
  return [...hooks.values()]
    .filter((hook) => hook.place.files !== "shared" && hook.place.syntax !== "logrotate" && startsSomething(hook))
    .map(({ path }) => ({ path, seed: path }));
}

/** The programs that a shared file's lines run. */
function lineLeads(around: Surroundings, hook: ReadHook): Lead[] {
  const { resolver } = around.machine;
  // A start-up file tests for many a program that it can do without.
  const tested = new Set(hook.jobs.flatMap((job) => (/(?:\[|\btest|command -v)\s/.test(job.text) ? job.mentions : [])));
  return hook.jobs.flatMap(({ acts, searchPath }) =>
    acts.flatMap((act) => {
      if (!("program" in act) || isCommonTool(act.program) || isLauncher(act.program) || /[$*?]/.test(act.program))
        return [];
      const { hops, end } = resolver.trail(act.program, searchPath);
      const [path] = hops;
      const isOptional = end === null && isScript(hook.place.syntax) && tested.has(act.program);
      const isSettings = act.is === "sources" && act.program.startsWith("/etc/");
      if (
        path === undefined ||
        isOptional ||
        isSettings ||
        (end !== null && end !== "file") ||
        around.hooks.get(path)?.place.files === "shared"
      )
        return [];
      return { path, seed: path };
    }),
  );
}

type Group = { readonly targets: Seed[]; readonly footprints: Footprint[] };

function notifierOf({ targets, footprints }: Group): Notifier {
  const lines = footprints
    .flatMap((one) => one.lines)
    .map(({ path, line }) => [`${line} ${path}`, { path, line }] as const);
  const missing = [...new Set(footprints.flatMap((one) => [...one.missing]))];
  return {
    targets,
    paths: [...new Set(footprints.flatMap(({ included }) => [...included.keys()]))],
    lines: [...new Map(lines).values()],
    missing,
    dangling: missing.length > 0,
  };
}

export function inventory(around: Surroundings): Notifier[] {
  const shared = [...around.hooks.values()].filter(({ place }) => place.files === "shared");
  const leads = [
    ...unitLeads(around),
    ...danglingLeads(around),
    ...hookLeads(around),
    ...shared.flatMap((hook) => lineLeads(around, hook)),
  ];
  around.packages.learn(leads.flatMap(({ path }) => around.machine.resolver.trail(path).hops));
  const groups = new Set<Group>();
  const groupOf = new Map<string, Group>();
  for (const { seed, path } of leads) {
    if (groupOf.has(path) || isOwned(around, path)) continue;
    const footprint = trace(around, [seed]);
    const paths = [...footprint.included.keys()];
    const group = paths.map((one) => groupOf.get(one)).find((one) => one !== undefined) ?? {
      targets: [],
      footprints: [],
    };
    for (const one of [path, ...paths, ...footprint.missing]) groupOf.set(one, group);
    if (paths.length + footprint.lines.length === 0) continue;
    group.targets.push(seed);
    group.footprints.push(footprint);
    groups.add(group);
  }
  return [...groups].map(notifierOf);
}
