/**
 * What a disk holds, and what a power cut may leave of it. It promises only what Linux documents:
 *
 * - A file's data, owner, mode and times are durable after that file's sync. A link cannot be opened
 *   to be synced, so its directory's sync stands in.
 * - A name is durable after its directory's sync. A rename between two directories is durable only
 *   after both have been synced.
 * - A rename is atomic, and cannot survive unless its source had arrived. So is an exchange, of both its names.
 *
 * Every other unsynced change survives or not, each on its own and on any file system. Unsynced data
 * may also tear or come back as zeros. Data whose sync failed is never made durable by a later one.
 * A surviving rename overwrites an occupant whose own departure was lost, and a surviving rmdir takes
 * with it whatever had not durably left.
 */

/** Inodes are never changed in place, so a copy of the table is a copy of the disk. */
function namesToEdit(inodes, directory) {
  inodes[directory] = { ...inodes[directory], names: new Map(inodes[directory].names) };
  return inodes[directory].names;
}

function apply(inodes, change, fate = "whole") {
  if (change.kind === "data") {
    const inode = inodes[change.inode];
    const { bytes, offset } = change;
    const landed =
      fate === "torn" ? bytes.slice(0, bytes.length >> 1) : fate === "zeros" ? "\0".repeat(bytes.length) : bytes;
    inodes[change.inode] = {
      ...inode,
      serial: undefined,
      data: inode.data.padEnd(offset, "\0").slice(0, offset) + landed + inode.data.slice(offset + landed.length),
    };
  } else if (change.kind === "fields") {
    inodes[change.inode] = { ...inodes[change.inode], ...change.fields, serial: undefined };
  } else {
    const { from, to, inode, other } = change;
    if (other !== undefined && inodes[to.directory].names.get(to.name) !== other) return;
    if (from && inodes[from.directory].names.get(from.name) !== inode) return;
    if (from) namesToEdit(inodes, from.directory).delete(from.name);
    if (other !== undefined) namesToEdit(inodes, from.directory).set(from.name, other);
    if (to) namesToEdit(inodes, to.directory).set(to.name, inode);
  }
}

/** The names that a change empties or fills, each with its inode. An exchange has the `other` inode too. */
const placed = (...pairs) => pairs.filter(([place, inode]) => place !== undefined && inode !== undefined);
const departuresOf = ({ from, to, inode, other }) => placed([from, inode], [to, other]);
const arrivalsOf = ({ from, to, inode, other }) => placed([to, inode], [from, other]);

export class Storage {
  #links = null;

  /** `live` is what programs see. It is `base` with every change in `log` applied. Inode 0 is the root. */
  constructor(live, base = live.slice(), log = []) {
    Object.assign(this, { live, base, log });
  }

  fork() {
    return new Storage(
      this.live.slice(),
      this.base.slice(),
      this.log.map((change) => ({ ...change })),
    );
  }

  linksTo(inode) {
    if (this.#links === null) {
      this.#links = new Map();
      const count = (directory) => {
        for (const one of this.live[directory].names?.values() ?? []) {
          this.#links.set(one, (this.#links.get(one) ?? 0) + 1);
          if (this.#links.get(one) === 1) count(one);
        }
      };
      count(0);
    }
    return this.#links.get(inode) ?? 0;
  }

  allocate(inode) {
    this.base.push(inode);
    return this.live.push(inode) - 1;
  }

  /** `waits` lists the inodes whose syncs make the change durable. */
  change(change, waits) {
    apply(this.live, change);
    if (change.kind === "name") this.#links = null;
    this.log.push({ ...change, waits: [...new Set(waits)] });
  }

  sync(inode) {
    for (const change of this.log) change.waits = change.waits.filter((waiting) => waiting !== inode);
    for (let at = this.log.length - 1; at >= 0; at--) {
      const { waits, ...change } = this.log[at];
      for (const [place, moved] of waits.length > 0 ? [] : departuresOf(change)) {
        const brings = ([to, inode]) => inode === moved && to.directory === place.directory && to.name === place.name;
        const arrival = this.log.slice(0, at).findLast((earlier) => arrivalsOf(earlier).some(brings));
        if (arrival) arrival.waits = [];
      }
    }
    while (this.log[0]?.waits.length === 0) apply(this.base, this.log.shift());
  }

  /** The kernel marks the pages clean although they never reached the disk. */
  failSync(inode) {
    for (const change of this.log)
      if (change.kind === "data" && change.inode === inode && change.waits.length > 0) change.waits = [-1];
  }

  syncEverything() {
    this.base = this.live.slice();
    this.log = [];
  }

  /** The inodes that some power cut could leave reachable. */
  #reachable() {
    const { live } = this.afterPowerCut(this.log.map(({ waits }) => (waits.length === 0 ? "whole" : "lost")));
    const reached = new Set([0]);
    const arrivals = this.log.flatMap(arrivalsOf);
    for (const directory of reached) {
      for (const inode of live[directory].names?.values() ?? []) reached.add(inode);
      for (const [to, inode] of arrivals) if (to.directory === directory) reached.add(inode);
    }
    return reached;
  }

  /** For each change in the log, what a power cut could make of it. Inside what is durably deleted, it makes no difference. */
  fates() {
    const reachable = this.#reachable();
    return this.log.map(({ kind, waits, from, to, inode }) => {
      if (waits.length === 0) return ["whole"];
      if (!(kind === "name" ? [from?.directory, to?.directory] : [inode]).some((one) => reachable.has(one)))
        return ["lost"];
      return kind === "data" ? ["lost", "whole", "torn", "zeros"] : ["lost", "whole"];
    });
  }

  afterPowerCut(chosen) {
    const inodes = this.base.slice();
    for (const [at, change] of this.log.entries()) if (chosen[at] !== "lost") apply(inodes, change, chosen[at]);
    return new Storage(inodes);
  }

  /** Every state that a power cut could leave now. */
  *everyPowerCut() {
    const fates = this.fates();
    const count = fates.reduce((product, choices) => product * choices.length, 1);
    for (let number = 0; number < count; number++) {
      let rest = number;
      yield this.afterPowerCut(
        fates.map((choices) => {
          const choice = choices[rest % choices.length];
          rest = Math.floor(rest / choices.length);
          return choice;
        }),
      );
    }
  }

  /** All of them, or if they are more than `most`: the two extremes, and each state that is one change away from either. */
  *powerCuts(most) {
    const fates = this.fates();
    if (fates.reduce((product, choices) => product * choices.length, 1) <= most) return yield* this.everyPowerCut();
    for (const extreme of [fates.map(([least]) => least), fates.map((choices) => choices[1] ?? choices[0])]) {
      yield this.afterPowerCut(extreme);
      for (const [at, choices] of fates.entries())
        for (const fate of choices) if (fate !== extreme[at]) yield this.afterPowerCut(extreme.with(at, fate));
    }
  }

  /** Every reachable path with its inode, parents first. */
  walk(inode = 0, prefix = "", found = []) {
    for (const name of [...this.live[inode].names.keys()].sort()) {
      const number = this.live[inode].names.get(name);
      found.push([`${prefix}/${name}`, this.live[number]]);
      if (this.live[number].names) this.walk(number, `${prefix}/${name}`, found);
    }
    return found;
  }
}
