/** Whose unit a NEW is that was given by its path. */

import type { LinkPlace } from "../../journal/handover.js";
import { ownPlace } from "../base/domain.js";
import type { UnitName } from "../base/names.js";
import { parentOf, ROOT, rooted } from "../base/path.js";
import type { Outcome } from "../base/result.js";
import { fail, ok, tryMap } from "../base/result.js";
import type { Root } from "../disk/root.js";
import type { Plan } from "../plan/plan.js";
import type { TargetPath } from "../plan/target.js";
import { isPath } from "../plan/target.js";
import { refuseForeign } from "./foreign.js";
import type { Homes } from "./homes.js";

function placeAt({ root, homes }: Looking, at: TargetPath): Outcome<LinkPlace> {
  const { domain } = root;
  if (at.startsWith("~/") && domain.home === null)
    return fail({ is: "usage/handover", why: `${at} does not say whose unit it is; write ~USER/ in place of ~/` });
  if (isPath(at) && parentOf(at).endsWith("/systemd/system"))
    return domain.home === null ? ok(ownPlace(domain)) : refuseForeign(root, at);
  const [all, matches] = [homes.all(), homes.expand(at)];
  if (!all.ok || !matches.ok) return (all.ok ? matches : all) as Outcome<never>;
  const [match] = matches.value;
  const above =
    match && root.follow(rooted(match.path.replace(/\/\.(?:config|local\/share)\/systemd\/user\/[^/]+$/, "") || ROOT));
  const home =
    match?.home ?? all.value.find(({ is, path }) => is === "own" && above?.ok && above.value.hops.at(-1) === path);
  if (home !== undefined) return ok({ audience: home.uid, home: home.path });
  return domain.home === null
    ? fail({ is: "usage/handover", why: `${at} is in no account's home; make the account first` })
    : refuseForeign(root, at);
}

type Looking = { readonly root: Root; readonly homes: Homes };

export function newPlacesOf(looking: Looking, { successors }: Plan): Outcome<Map<UnitName, LinkPlace>> {
  const placed = tryMap(successors, ({ new: name, at }): Outcome<[UnitName, LinkPlace][]> => {
    const place = at === undefined ? null : placeAt(looking, at);
    return place === null ? ok([]) : place.ok ? ok([[name, place.value]]) : place;
  });
  return placed.ok ? ok(new Map(placed.value.flat())) : placed;
}
