/** What an administrator does to a machine between commands, knowing nothing of mothball. */
import { Machine } from "./machine.js";

const STATE = /^\/var(?:\/|$)/;
const DIRECTORIES = ["/opt/old", "/opt/old/sub", "/opt/a", "/opt/b", "/srv/data", "/usr/local/bin", "/usr/local/was"];
const TREES = ["/opt", "/opt/a", "/usr/local", "/etc", "/srv"];

export const FILES = ["/opt/old/x", "/opt/old/run", "/opt/old/sub/y", "/opt/a/f", "/srv/data/f", "/usr/local/bin/s"];
export const LINKS = ["/opt/a/l", "/opt/b/l"];
export const CRONTAB = "/etc/crontab";

const parentOf = (path) => path.slice(0, path.lastIndexOf("/"));
const isBelow = (path, directory) => path === directory || path.startsWith(`${directory}/`);

export class Administrator {
  #texts = 0;

  /** Most deeds are done to paths that start with `focus`. */
  constructor(random, focus) {
    this.random = random;
    this.focus = focus;
  }

  /** No two files ever have a line in common, so a line tells where a file went. */
  text() {
    return `text ${++this.#texts}\n`;
  }

  /** Gives the machine afterwards, which is another one if the root was copied, and says what was done. */
  act(machine) {
    const { random } = this;
    const inodes = new Map(machine.storage.walk());
    const present = (paths) => paths.filter((path) => inodes.has(path));
    const canMake = (path) => {
      for (let above = parentOf(path); above !== ""; above = parentOf(above))
        if (inodes.has(above) && inodes.get(above).type !== "directory") return false;
      return true;
    };
    const put = (path, what) =>
      canMake(path) && (inodes.has(path) ? machine.remove(path) : machine).plant({ [path]: what });
    const recursively = (change) => {
      const top = random.pick(TREES);
      for (const [path, inode] of inodes)
        if (isBelow(path, top) && inode.type !== "link") machine.alter(path, change(inode));
      return top;
    };
    const some = (paths, action) => {
      const near = paths.filter((path) => path.startsWith(this.focus));
      const path = random.pick(near.length > 0 && random.chance(0.8) ? near : paths);
      return path !== undefined && action(path) && path;
    };
    const files = [...inodes].filter(([path, { type }]) => type === "file" && !STATE.test(path)).map(([path]) => path);
    const copy = (keep) => {
      const kept = [...inodes].filter(([path]) => keep(path));
      const rows = kept.map(([path, { type, data, target, mode, uid, gid, mtime }]) => {
        const content =
          type === "directory" ? { directory: true } : type === "link" ? { link: target } : { text: data };
        return [path, { ...content, mode, uid, gid, mtime }];
      });
      const { quirks, plans, systemd, ids, now } = machine;
      machine = Machine.with(Object.fromEntries(rows), { quirks, plans, systemd, ids, now });
      return "the root";
    };
    const deeds = {
      edit: () => some(files, (path) => machine.alter(path, { data: inodes.get(path).data + this.text() })),
      "edit the crontab": () =>
        some(
          files.filter((path) => path === CRONTAB),
          (path) => put(path, this.text() + inodes.get(path).data),
        ),
      recreate: () => some(FILES, (path) => put(path, this.text())),
      "recreate another": () =>
        some(
          FILES.filter((path) => !inodes.has(path)),
          (path) => put(path, this.text()),
        ),
      relink: () => some(LINKS, (path) => put(path, { link: `/nowhere/${++this.#texts}` })),
      delete: () => some(files, (path) => machine.remove(path)),
      "delete the directory": () => some(present(DIRECTORIES), (path) => machine.remove(path)),
      "put a file in place of": () => some(DIRECTORIES, (path) => put(path, this.text())),
      "put a link in place of": () =>
        some(DIRECTORIES, (path) => put(path, { link: random.pick(["/nowhere", "/srv"]), uid: random.pick([0, 5]) })),
      rename: () =>
        some(present(DIRECTORIES), (from) => {
          const free = DIRECTORIES.filter(
            (to) => !inodes.has(to) && inodes.get(parentOf(to))?.type === "directory" && !isBelow(to, from),
          );
          const to = random.pick(free.filter((path) => inodes.get(parentOf(path)).mount === inodes.get(from).mount));
          this.renamed = to === undefined ? this.renamed : [from, to];
          return to !== undefined && machine.move(from, to);
        }) && this.renamed.join(" to "),
      "rename back": () => {
        const [to, from] = this.renamed ?? [];
        const isFree = to !== undefined && !inodes.has(to) && inodes.get(parentOf(to))?.type === "directory";
        return isFree && inodes.has(from) && machine.move(from, to) && to;
      },
      "chmod -R go+rX": () => recursively(({ mode, type }) => ({ mode: mode | (type === "directory" ? 0o55 : 0o44) })),
      "chmod -R g+w": () => recursively(({ mode }) => ({ mode: mode | 0o20 })),
      "chown -R": () => recursively(() => ({ uid: 5 })),
      copy: () => copy(() => true),
      "copy without dot directories": () => random.chance(0.3) && copy((path) => !path.includes("/.")),
    };
    const deed = random.pick([...Object.keys(deeds), ...Array(5).fill("recreate another"), "delete the directory"]);
    const object = deeds[deed]();
    return { machine: machine.settle(), deed: object ? `${deed} ${object}` : "nothing" };
  }
}
