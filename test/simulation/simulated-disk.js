/** The `Disk` interface over a `Storage`. test/unit/disk-contract.test.js holds it to the addon's behaviour. */
import { byteLength } from "#src/base/bytes";

const OK = { ok: true, value: undefined };
const ok = (value) => ({ ok: true, value });
const fail = (errno) => ({ ok: false, error: errno });

export function newInode(type, mount, fields = {}) {
  const content = type === "directory" ? { names: new Map() } : { data: "" };
  return {
    type,
    mount,
    mode: type === "link" ? 0o777 : 0o600,
    uid: 0,
    gid: 0,
    mtime: [2000, 0],
    attributes: {},
    ...content,
    ...fields,
  };
}

export class SimulatedDisk {
  /** Open descriptors. The tests check that none is left. */
  descriptors = new Map();
  #next = 3;

  /**
   * `quirks.noReplace === false` is NFS. A directory whose inode has `lower` set is in a lower
   * layer of overlayfs. `quirks.account` is the caller, if that is not root.
   */
  constructor(storage, quirks = {}) {
    this.storage = storage;
    this.quirks = quirks;
    this.uid = quirks.account?.uid ?? 0;
  }

  #number(fd, name = null) {
    const { inode } = this.descriptors.get(fd);
    return name === null ? inode : this.storage.live[inode].names.get(name);
  }

  #inode(fd, name) {
    return this.storage.live[this.#number(fd, name)];
  }

  #opened(inode, path) {
    this.descriptors.set(this.#next, { inode, path, offset: 0, lock: null });
    return ok(this.#next++);
  }

  #create(fd, name, type, fields) {
    if (this.#number(fd, name) !== undefined) return fail("EEXIST");
    const directory = this.#number(fd);
    const inode = this.storage.allocate(newInode(type, this.#inode(fd).mount, { uid: this.uid, ...fields }));
    this.storage.change({ kind: "name", inode, to: { directory, name } }, [directory]);
    return OK;
  }

  #set(fd, name, fields) {
    const inode = this.#number(fd, name);
    if (inode === undefined) return fail("ENOENT");
    this.storage.change({ kind: "fields", inode, fields }, [
      this.#inode(fd, name).type === "link" ? this.#number(fd) : inode,
    ]);
    return OK;
  }

  #rename(from, name, to, newName, overwrite) {
    const moved = this.#inode(from, name);
    const occupant = this.#inode(to, newName);
    if (this.#inode(from).mount !== this.#inode(to).mount) return fail("EXDEV");
    if (moved === undefined) return fail("ENOENT");
    if (occupant !== undefined && !overwrite) return fail("EEXIST");
    if (!overwrite && this.quirks.noReplace === false) return fail("EINVAL");
    if (occupant !== undefined && Boolean(moved.names) !== Boolean(occupant.names))
      return fail(moved.names ? "ENOTDIR" : "EISDIR");
    if (occupant?.names?.size > 0) return fail("ENOTEMPTY");
    if (moved.mount !== this.#inode(from).mount) return fail("EBUSY");
    if (moved.lower) return fail("EXDEV");
    if (moved.flags || this.#inode(from).flags || this.#inode(to).flags) return fail("EPERM");
    const [source, destination] = [this.#number(from), this.#number(to)];
    const change = {
      kind: "name",
      inode: this.#number(from, name),
      from: { directory: source, name },
      to: { directory: destination, name: newName },
    };
    this.storage.change(change, [source, destination]);
    return OK;
  }

  openRoot() {
    return this.#opened(0, "");
  }

  open(fd, name, as) {
    const created = as === "create" ? this.#create(fd, name, "file") : OK;
    if (!created.ok) return created;
    const inode = this.#inode(fd, name);
    if (inode === undefined) return fail("ENOENT");
    if (as === "directory" && !inode.names) return fail("ENOTDIR");
    if (as !== "link" && inode.type === "link") return fail("ELOOP");
    if (as === "update" && inode.names) return fail("EISDIR");
    return this.#opened(this.#number(fd, name), this.descriptors.get(fd).path + (name === null ? "" : `/${name}`));
  }

  close(fd) {
    if (!this.descriptors.delete(fd)) throw new Error(`descriptor ${fd} was closed twice`);
    return OK;
  }

  stat(fd, name) {
    const inode = this.#inode(fd, name);
    if (inode === undefined) return fail("ENOENT");
    const { type, mode, uid, gid, mtime, mount } = inode;
    const size = type === "link" ? byteLength(inode.target) : (inode.data?.length ?? 4096);
    return ok({
      type,
      mode,
      uid,
      gid,
      size,
      mtime,
      links: type === "file" ? this.storage.linksTo(this.#number(fd, name)) : 1,
      allocated: size,
      // Nothing here keeps it, so it is always too recent to be relied on.
      ctime: [2 ** 40, 0],
      device: mount,
      inode: BigInt(this.#number(fd, name)),
      mount,
      flags: inode.flags ?? 0,
      born: this.#number(fd, name),
    });
  }

  list(fd, name) {
    const inode = this.#inode(fd, name);
    return inode === undefined ? fail("ENOENT") : inode.names ? ok([...inode.names.keys()]) : fail("ENOTDIR");
  }

  readLink(fd, name) {
    const inode = this.#inode(fd, name);
    return inode === undefined ? fail("ENOENT") : inode.type === "link" ? ok(inode.target) : fail("EINVAL");
  }

  read(fd, into) {
    const open = this.descriptors.get(fd);
    const { data } = this.#inode(fd);
    if (data === undefined) return fail("EISDIR");
    const bytes = Buffer.from(data.slice(open.offset, open.offset + into.length), "latin1");
    into.set(bytes);
    open.offset += bytes.length;
    return ok(bytes.length);
  }

  write(fd, bytes) {
    const open = this.descriptors.get(fd);
    this.storage.change(
      { kind: "data", inode: open.inode, offset: open.offset, bytes: Buffer.from(bytes).toString("latin1") },
      [open.inode],
    );
    open.offset += bytes.length;
    return ok(bytes.length);
  }

  /** A file here has no holes. */
  seek(fd, offset, to) {
    const { length } = this.#inode(fd).data;
    if (to !== "offset" && offset >= length) return fail("ENXIO");
    this.descriptors.get(fd).offset = to === "hole" ? length : offset;
    return ok(this.descriptors.get(fd).offset);
  }

  clone() {
    return fail("ENOTSUP");
  }

  mayShare() {
    return ok(false);
  }

  sync(fd) {
    this.storage.sync(this.#number(fd));
    return OK;
  }

  syncFileSystem(fd) {
    const { mount } = this.#inode(fd);
    for (const [number, inode] of this.storage.live.entries()) if (inode.mount === mount) this.storage.sync(number);
    return OK;
  }

  makeDirectory(fd, name, mode) {
    return this.#create(fd, name, "directory", { mode });
  }

  makeSymlink(fd, name, target) {
    return this.#create(fd, name, "link", { target });
  }

  link(from, name, to, newName) {
    const inode = this.#inode(from, name);
    if (inode === undefined) return fail("ENOENT");
    if (this.#inode(to, newName) !== undefined) return fail("EEXIST");
    if (inode.mount !== this.#inode(to).mount) return fail("EXDEV");
    if (inode.names) return fail("EPERM");
    const directory = this.#number(to);
    this.storage.change({ kind: "name", inode: this.#number(from, name), to: { directory, name: newName } }, [
      directory,
    ]);
    return OK;
  }

  rename(from, name, to, newName) {
    return this.#rename(from, name, to, newName, false);
  }

  renameOver(from, name, to, newName) {
    return this.#rename(from, name, to, newName, true);
  }

  exchange(from, name, to, otherName) {
    const [inode, other] = [this.#number(from, name), this.#number(to, otherName)];
    if (this.#inode(from).mount !== this.#inode(to).mount) return fail("EXDEV");
    if (inode === undefined || other === undefined) return fail("ENOENT");
    if (this.quirks.noReplace === false || this.quirks.exchange === false) return fail("EINVAL");
    if ([inode, other, this.#number(from), this.#number(to)].some((one) => this.storage.live[one].flags))
      return fail("EPERM");
    const [source, destination] = [this.#number(from), this.#number(to)];
    this.storage.change(
      {
        kind: "name",
        inode,
        other,
        from: { directory: source, name },
        to: { directory: destination, name: otherName },
      },
      [source, destination],
    );
    return OK;
  }

  remove(fd, name, isDirectory) {
    const inode = this.#inode(fd, name);
    if (inode === undefined) return fail("ENOENT");
    if (isDirectory !== Boolean(inode.names)) return fail(isDirectory ? "ENOTDIR" : "EISDIR");
    if (inode.names?.size > 0) return fail("ENOTEMPTY");
    const directory = this.#number(fd);
    this.storage.change({ kind: "name", inode: this.#number(fd, name), from: { directory, name } }, [directory]);
    return OK;
  }

  setOwner(fd, name, uid, gid) {
    return this.#set(fd, name, { uid, gid });
  }

  setMode(fd, mode) {
    return this.#set(fd, null, { mode });
  }

  setFlags(fd, flags) {
    return this.#set(fd, null, { flags });
  }

  setSize(fd, size) {
    return this.#set(fd, null, { data: this.#inode(fd).data.slice(0, size).padEnd(size, "\0") });
  }

  setMtime(fd, name, mtime) {
    return this.#set(fd, name, { mtime });
  }

  listAttributes(fd) {
    return ok(Object.keys(this.#inode(fd).attributes));
  }

  getAttribute(fd, name) {
    const value = this.#inode(fd).attributes[name];
    return value === undefined ? fail("ENODATA") : ok(Buffer.from(value, "latin1"));
  }

  setAttribute(fd, name, value) {
    return this.#set(fd, null, {
      attributes: { ...this.#inode(fd).attributes, [name]: Buffer.from(value).toString("latin1") },
    });
  }

  removeAttribute(fd, name) {
    const { [name]: value, ...attributes } = this.#inode(fd).attributes;
    return value === undefined ? fail("ENODATA") : this.#set(fd, null, { attributes });
  }

  hasWriters(fd) {
    return ok(this.#inode(fd).writers === true);
  }

  isProcessRoot() {
    return ok(false);
  }

  mayExchange() {
    return ok(this.quirks.noReplace !== false);
  }

  lock(fd, exclusive) {
    const own = this.descriptors.get(fd);
    const held = [...this.descriptors.values()].filter(
      (other) => other !== own && other.inode === own.inode && other.lock !== null,
    );
    if (held.some(({ lock }) => exclusive || lock === "exclusive")) return fail("EAGAIN");
    own.lock = exclusive ? "exclusive" : "shared";
    return OK;
  }

  checkWritable() {
    return OK;
  }

  freeBytes() {
    return ok(this.quirks.freeBytes ?? 2 ** 30);
  }
}
