/** The notifiers that no installed package owns: how an administrator learns what there is to retire. */

import type { RootedPath } from "../../base/path.js";
import type { Notifier } from "../../plan/scan-report.js";
import type { Footprint } from "./footprint.js";
import { leadsIn } from "./leads.js";
import { Runs } from "./runs.js";
import type { Surroundings } from "./surroundings.js";
import { type Seed, trace } from "./trace.js";

type Group = { readonly targets: Seed[]; readonly footprints: Footprint[] };

function notifierOf({ targets, footprints }: Group): Omit<Notifier, "runs"> {
  const lines = footprints
    .flatMap((one) => [...one.lines, ...one.linesLeft])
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
  const leads = leadsIn(around);
  const isOwned = (path: RootedPath): boolean =>
    around.machine.resolver.trail(path).hops.some((hop) => around.packages.ownerOf(hop)?.installed);
  around.packages.learn(leads.flatMap(({ path }) => around.machine.resolver.trail(path).hops));
  const groups = new Set<Group>();
  const groupOf = new Map<string, Group>();
  for (const { seed, path } of leads) {
    if (groupOf.has(path) || isOwned(path)) continue;
    const footprint = trace(around, [seed]);
    const paths = [...footprint.included.keys()];
    // Leads that reach the same file are one notifier.
    const [group = { targets: [], footprints: [] }] = paths.flatMap((one) => groupOf.get(one) ?? []);
    for (const one of [path, ...paths, ...footprint.missing]) groupOf.set(one, group);
    if (paths.length + footprint.lines.length === 0) continue;
    group.targets.push(seed);
    group.footprints.push(footprint);
    groups.add(group);
  }
  const runs = new Runs(around);
  const found = [...groups].map(notifierOf).map((one) => ({ ...one, runs: runs.of(one) }));
  return [...found, ...runs.besides(found)];
}
