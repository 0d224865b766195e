/* The calls on files that Node lacks, one function each. Every descriptor is opened close-on-exec. */
#include "wrap.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { STAT_FIELDS = 15 };

/* `chattr +i` and `+a`. They are the same bits to statx and to FS_IOC_SETFLAGS. */
enum { FREEZING = STATX_ATTR_IMMUTABLE | STATX_ATTR_APPEND };
/* Absent from the headers of older C libraries; the kernel's layout is fixed. */
enum { WANT_MOUNT_ID = 0x1000, MOUNT_ID_OFFSET = 0x90 };

WRAP(openRoot) {
  Path path;
  take_bytes(&a, path, sizeof path);
  RETURN(open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

WRAP(open) {
  Name name;
  int directory = take_int(&a);
  take_optional_name(&a, name);
  int flags = take_int(&a);
  RETURN(openat(directory, name[0] ? name : ".", flags | O_NOFOLLOW | O_CLOEXEC | O_NOCTTY, 0600));
}

WRAP(close) {
  int fd = take_int(&a);
  RETURN(close(fd));
}

WRAP(stat) {
  Name name;
  size_t length;
  struct statx s;
  int directory = take_int(&a);
  take_optional_name(&a, name);
  double *out = take_array(&a, napi_float64_array, STAT_FIELDS, &length);
  if (!a.valid) return reject(&a);
  int flags = AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | (name[0] ? 0 : AT_EMPTY_PATH);
  if (statx(directory, name, flags, STATX_BASIC_STATS | STATX_BTIME | WANT_MOUNT_ID, &s) < 0) return number(&a, -1);
  unsigned long long mount = 0;
  memcpy(&mount, (const char *)&s + MOUNT_ID_OFFSET, sizeof mount);
  out[0] = s.stx_mode;
  out[1] = s.stx_uid;
  out[2] = s.stx_gid;
  out[3] = (double)s.stx_size;
  out[4] = (double)s.stx_mtime.tv_sec;
  out[5] = s.stx_mtime.tv_nsec;
  out[6] = (double)makedev(s.stx_dev_major, s.stx_dev_minor);
  /* Its bits as they are: no double holds 64 of them. */
  memcpy(&out[7], &s.stx_ino, sizeof s.stx_ino);
  out[8] = s.stx_mask & WANT_MOUNT_ID ? (double)mount : -1;
  out[9] = (double)(s.stx_attributes & FREEZING);
  out[10] = s.stx_nlink;
  out[11] = (double)s.stx_blocks * 512;
  out[12] = (double)s.stx_ctime.tv_sec;
  out[13] = s.stx_ctime.tv_nsec;
  out[14] = s.stx_mask & STATX_BTIME ? (double)s.stx_btime.tv_sec * 1e3 + s.stx_btime.tv_nsec / 1e6 : 0;
  return number(&a, 0);
}

/* The names in a directory, each followed by a slash. It opens its own descriptor, so no offset is shared. */
WRAP(list) {
  Name name;
  int directory = take_int(&a);
  take_optional_name(&a, name);
  if (!a.valid) return reject(&a);
  int fd = openat(directory, name[0] ? name : ".", O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (fd < 0) return number(&a, -1);
  _Alignas(struct dirent64) char records[32768];
  char *names = NULL;
  size_t used = 0;
  long got;
  while ((got = syscall(SYS_getdents64, fd, records, sizeof records)) > 0) {
    /* A record is longer than its name and a slash. */
    char *grown = realloc(names, used + (size_t)got);
    if (!grown) {
      got = -1;
      break;
    }
    names = grown;
    for (long at = 0; at < got;) {
      unsigned short size;
      const char *entry = records + at + offsetof(struct dirent64, d_name);
      memcpy(&size, records + at + offsetof(struct dirent64, d_reclen), sizeof size);
      at += size;
      if (!strcmp(entry, ".") || !strcmp(entry, "..")) continue;
      size_t length = strlen(entry);
      memcpy(names + used, entry, length);
      used += length;
      names[used++] = '/';
    }
  }
  napi_value result = text(&a, names, got < 0 ? -1 : (long)used);
  free(names);
  close(fd);
  return result;
}

WRAP(readLink) {
  Name name;
  Path target;
  int directory = take_int(&a);
  take_optional_name(&a, name);
  return a.valid ? text(&a, target, readlinkat(directory, name, target, sizeof target)) : reject(&a);
}

WRAP(read) {
  size_t length;
  int fd = take_int(&a);
  void *data = take_array(&a, napi_uint8_array, 0, &length);
  RETURN(read(fd, data, length));
}

WRAP(write) {
  size_t length;
  int fd = take_int(&a);
  void *data = take_array(&a, napi_uint8_array, 1, &length);
  RETURN(write(fd, data, length));
}

WRAP(seek) {
  static const int whence[] = {SEEK_SET, SEEK_DATA, SEEK_HOLE};
  int fd = take_int(&a);
  off_t offset = (off_t)take_integer(&a, 0, 0x1p53);
  int to = (int)take_integer(&a, 0, 2);
  RETURN(lseek(fd, offset, whence[to]));
}

WRAP(setSize) {
  int fd = take_int(&a);
  off_t size = (off_t)take_integer(&a, 0, 0x1p53);
  RETURN(ftruncate(fd, size));
}

/* FICLONE, whose header clashes with the C library's. */
WRAP(clone) {
  int from = take_int(&a);
  int to = take_int(&a);
  RETURN(ioctl(to, _IOW(0x94, 9, int), from));
}

WRAP(sync) {
  int fd = take_int(&a);
  RETURN(fsync(fd));
}

WRAP(syncFileSystem) {
  int fd = take_int(&a);
  RETURN(syncfs(fd));
}

WRAP(makeDirectory) {
  Name name;
  int directory = take_int(&a);
  take_name(&a, name);
  int mode = take_int(&a);
  RETURN(mkdirat(directory, name, (mode_t)mode));
}

WRAP(makeSymlink) {
  Name name;
  Path target;
  int directory = take_int(&a);
  take_name(&a, name);
  take_bytes(&a, target, sizeof target);
  RETURN(symlinkat(target, directory, name));
}

typedef struct {
  int from, to;
  Name from_name, to_name;
} Move;

static void take_move(Arguments *a, Move *m) {
  m->from = take_int(a);
  take_name(a, m->from_name);
  m->to = take_int(a);
  take_name(a, m->to_name);
}

WRAP(link) {
  Move m;
  take_move(&a, &m);
  RETURN(linkat(m.from, m.from_name, m.to, m.to_name, 0));
}

WRAP(rename) {
  Move m;
  take_move(&a, &m);
  RETURN(syscall(SYS_renameat2, m.from, m.from_name, m.to, m.to_name, RENAME_NOREPLACE));
}

WRAP(renameOver) {
  Move m;
  take_move(&a, &m);
  RETURN(renameat(m.from, m.from_name, m.to, m.to_name));
}

WRAP(exchange) {
  Move m;
  take_move(&a, &m);
  RETURN(syscall(SYS_renameat2, m.from, m.from_name, m.to, m.to_name, RENAME_EXCHANGE));
}

WRAP(remove) {
  Name name;
  int directory = take_int(&a);
  take_name(&a, name);
  int is_directory = take_int(&a);
  RETURN(unlinkat(directory, name, is_directory ? AT_REMOVEDIR : 0));
}

WRAP(setOwner) {
  Name name;
  int directory = take_int(&a);
  take_optional_name(&a, name);
  uid_t uid = (uid_t)take_integer(&a, 0, UINT_MAX);
  gid_t gid = (gid_t)take_integer(&a, 0, UINT_MAX);
  RETURN(fchownat(directory, name, uid, gid, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH));
}

WRAP(setMode) {
  int fd = take_int(&a);
  int mode = take_int(&a);
  RETURN(fchmod(fd, (mode_t)mode));
}

/* It would follow a link, so it is only for names that nobody else can swap. */
WRAP(setModeAt) {
  Name name;
  int directory = take_int(&a);
  take_name(&a, name);
  int mode = take_int(&a);
  RETURN(fchmodat(directory, name, (mode_t)mode, 0));
}

/* The file's other flags stay. FS_IOC_GETFLAGS and FS_IOC_SETFLAGS, from the same header as FICLONE. */
WRAP(setFlags) {
  int fd = take_int(&a), wanted = take_int(&a), flags = 0;
  if (!a.valid) return reject(&a);
  if (ioctl(fd, _IOR('f', 1, long), &flags) < 0) return number(&a, -1);
  flags = (flags & ~FREEZING) | (wanted & FREEZING);
  return number(&a, ioctl(fd, _IOW('f', 2, long), &flags));
}

WRAP(setMtime) {
  Name name;
  struct timespec times[2] = {{.tv_nsec = UTIME_OMIT}, {0}};
  int directory = take_int(&a);
  take_optional_name(&a, name);
  times[1].tv_sec = (time_t)take_integer(&a, -0x1p53, 0x1p53);
  times[1].tv_nsec = (long)take_integer(&a, 0, 999999999);
  RETURN(name[0] ? utimensat(directory, name, times, AT_SYMLINK_NOFOLLOW) : futimens(directory, times));
}

/* The names of a file's extended attributes, each followed by a NUL. */
WRAP(listAttributes) {
  char names[XATTR_LIST_MAX];
  int fd = take_int(&a);
  return a.valid ? text(&a, names, flistxattr(fd, names, sizeof names)) : reject(&a);
}

WRAP(getAttribute) {
  Name name;
  char value[XATTR_SIZE_MAX];
  int fd = take_int(&a);
  take_bytes(&a, name, sizeof name);
  return a.valid ? text(&a, value, fgetxattr(fd, name, value, sizeof value)) : reject(&a);
}

WRAP(setAttribute) {
  Name name;
  size_t length;
  int fd = take_int(&a);
  take_bytes(&a, name, sizeof name);
  void *value = take_array(&a, napi_uint8_array, 0, &length);
  RETURN(fsetxattr(fd, name, value, length, 0));
}

WRAP(removeAttribute) {
  Name name;
  int fd = take_int(&a);
  take_bytes(&a, name, sizeof name);
  RETURN(fremovexattr(fd, name));
}

/* The kernel grants a read lease only while nobody has the file open for writing. It is given back at once. */
WRAP(hasWriters) {
  int fd = take_int(&a);
  if (!a.valid) return reject(&a);
  /* A lease that is broken in that instant sends a signal. This one is ignored by default, where SIGIO kills. */
  if (fcntl(fd, F_SETSIG, SIGURG) < 0) return number(&a, -1);
  if (fcntl(fd, F_SETLEASE, F_RDLCK) < 0) return number(&a, errno == EAGAIN);
  return number(&a, fcntl(fd, F_SETLEASE, F_UNLCK));
}

WRAP(fileSystemType) {
  struct statfs s;
  int fd = take_int(&a);
  RETURN(fstatfs(fd, &s) < 0 ? -1 : (long)(unsigned)s.f_type);
}

/* 1 if the directory is the process's own root, else 0. It opens nothing, so it cannot run out of descriptors. */
WRAP(isProcessRoot) {
  struct statx given, slash;
  int fd = take_int(&a);
  if (!a.valid) return reject(&a);
  if (statx(fd, "", AT_EMPTY_PATH, STATX_INO, &given) < 0 || statx(AT_FDCWD, "/", 0, STATX_INO, &slash) < 0)
    return number(&a, -1);
  return number(&a, given.stx_ino == slash.stx_ino && given.stx_dev_major == slash.stx_dev_major &&
                        given.stx_dev_minor == slash.stx_dev_minor);
}

WRAP(lock) {
  int fd = take_int(&a);
  int exclusive = take_int(&a);
  RETURN(flock(fd, (exclusive ? LOCK_EX : LOCK_SH) | LOCK_NB));
}

WRAP(checkWritable) {
  int directory = take_int(&a);
  RETURN(faccessat(directory, ".", W_OK | X_OK, 0));
}

WRAP(freeBytes) {
  struct statvfs s;
  int fd = take_int(&a);
  RETURN(fstatvfs(fd, &s) < 0 ? -1 : (long)(s.f_bavail * s.f_frsize));
}

bool define_files(napi_env env, napi_value exports) {
  napi_value o_path = NULL;
  napi_create_int32(env, O_PATH, &o_path);
  const napi_property_descriptor properties[] = {
      FUNCTION(openRoot),     FUNCTION(open),          FUNCTION(close),          FUNCTION(stat),
      FUNCTION(list),         FUNCTION(readLink),      FUNCTION(read),           FUNCTION(write),
      FUNCTION(sync),         FUNCTION(makeDirectory), FUNCTION(makeSymlink),    FUNCTION(link),
      FUNCTION(rename),       FUNCTION(renameOver),    FUNCTION(remove),         FUNCTION(setOwner),
      FUNCTION(setMode),      FUNCTION(setMtime),      FUNCTION(listAttributes), FUNCTION(getAttribute),
      FUNCTION(setAttribute), FUNCTION(lock),          FUNCTION(checkWritable),  FUNCTION(freeBytes),
      FUNCTION(exchange),     FUNCTION(hasWriters),    FUNCTION(fileSystemType), FUNCTION(removeAttribute),
      FUNCTION(isProcessRoot), FUNCTION(seek),         FUNCTION(setSize),        FUNCTION(clone),
      FUNCTION(syncFileSystem), FUNCTION(setModeAt), FUNCTION(setFlags),
      {"O_PATH", NULL, NULL, NULL, NULL, o_path, napi_enumerable, NULL},
  };
  return DEFINE(properties);
}
