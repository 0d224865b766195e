/* The kernel's word on who changes a directory: fanotify names the process, and the process connector says whose child it is. */
#include "wrap.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/cn_proc.h>
#include <linux/connector.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <stddef.h>
#include <sys/fanotify.h>
#include <sys/socket.h>
#include <sys/statfs.h>
#include <unistd.h>

/* Of Linux 5.9, and absent from older headers: FAN_REPORT_DFID_NAME, and FAN_ATTRIB, FAN_MOVE, FAN_CREATE and FAN_DELETE. */
enum { WITH_NAMES = 0xc00, CHANGES_OF_NAMES = 0x3c4 };

/* Room for some 80,000 forks. Only what they take is used. */
enum { FORK_BUFFER_BYTES = 32 << 20 };

/* A descriptor that gives one message for each fork on the machine. */
WRAP(watchForks) {
  enum { EVENT_AT = NLMSG_HDRLEN + sizeof(struct cn_msg), LENGTH = EVENT_AT + sizeof(int) };
  struct sock_filter only_forks[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, EVENT_AT),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, htonl(1), 0, 1),
      BPF_STMT(BPF_RET | BPF_K, UINT_MAX),
      BPF_STMT(BPF_RET | BPF_K, 0),
  };
  struct sock_fprog filter = {sizeof only_forks / sizeof *only_forks, only_forks};
  struct sockaddr_nl address = {.nl_family = AF_NETLINK, .nl_groups = CN_IDX_PROC};
  struct nlmsghdr head = {.nlmsg_len = LENGTH, .nlmsg_type = NLMSG_DONE};
  struct cn_msg message = {.id = {CN_IDX_PROC, CN_VAL_PROC}, .len = sizeof(int)};
  int room = FORK_BUFFER_BYTES, wish = PROC_CN_MCAST_LISTEN;
  char request[LENGTH];
  memcpy(request, &head, sizeof head);
  memcpy(request + NLMSG_HDRLEN, &message, sizeof message);
  memcpy(request + EVENT_AT, &wish, sizeof wish);
  int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_CONNECTOR);
  bool ready = fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &room, sizeof room) == 0 &&
               setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter) == 0 &&
               bind(fd, (struct sockaddr *)&address, sizeof address) == 0 && send(fd, request, sizeof request, 0) > 0;
  napi_value result = number(&a, ready ? fd : -1);
  if (!ready && fd >= 0) close(fd);
  return result;
}

/* It only tells, so it can hold nobody up. */
WRAP(watchFiles) {
  RETURN(fanotify_init(FAN_CLASS_NOTIF | FAN_CLOEXEC | FAN_NONBLOCK | WITH_NAMES, O_RDONLY));
}

/* Gives the bytes by which an event names the directory: its file system's ID, and its handle. */
WRAP(watchDirectory) {
  _Alignas(struct file_handle) char name[sizeof(fsid_t) + sizeof(struct file_handle) + MAX_HANDLE_SZ];
  struct file_handle *handle = (struct file_handle *)(name + sizeof(fsid_t));
  struct statfs system;
  int watch = take_int(&a), directory = take_int(&a), mount;
  if (!a.valid) return reject(&a);
  handle->handle_bytes = MAX_HANDLE_SZ;
  if (fstatfs(directory, &system) < 0 || name_to_handle_at(directory, "", handle, &mount, AT_EMPTY_PATH) < 0 ||
      fanotify_mark(watch, FAN_MARK_ADD, FAN_MODIFY | CHANGES_OF_NAMES | FAN_ONDIR | FAN_EVENT_ON_CHILD, directory, NULL) < 0)
    return number(&a, -1);
  memcpy(name, &system.f_fsid, sizeof(fsid_t));
  return text(&a, name, (long)(sizeof(fsid_t) + sizeof *handle + handle->handle_bytes));
}

bool define_witness(napi_env env, napi_value exports) {
  const napi_property_descriptor properties[] = {FUNCTION(watchForks), FUNCTION(watchFiles), FUNCTION(watchDirectory)};
  return DEFINE(properties);
}
