/* Keeps changing the files of a scratch home, as its unprivileged owner, until it is killed. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Appends numbered lines to a shared file, in bursts, and prints each once it is written. */
static int append(void) {
  for (unsigned long round = 0;; round++) {
    int shared = open("shared", O_WRONLY | O_APPEND);
    if (shared < 0) return 1;
    usleep(rand() % 300);
    if (dprintf(shared, "%lu\n", round) < 0 || close(shared) < 0 || dprintf(1, "%lu\n", round) < 0) return 1;
    usleep(rand() % (round % 3 ? 3000 : 150000));
  }
}

int main(int argc, char **argv) {
  if (argc != 2) return 2;
  srand(getpid());
  if (!strcmp(argv[1], "append")) return append();
  int target = open("bin/notify", O_WRONLY);
  if (target < 0 || write(1, "ready\n", 6) != 6) return 1;
  for (unsigned long round = 0;; round++) {
    if (!strcmp(argv[1], "swap")) {
      renameat2(AT_FDCWD, "bin", AT_FDCWD, "decoy", RENAME_EXCHANGE);
    } else if (!strcmp(argv[1], "rewrite")) {
      if (pwrite(target, &round, sizeof round, 0) < 0) return 1;
    } else {
      int draft = open("draft", O_WRONLY | O_CREAT | O_TRUNC, 0644);
      if (write(draft, &round, sizeof round) < 0) return 1;
      close(draft);
      /* An exchange replaces the target only while it is there; a rename also refills its path. */
      renameat2(AT_FDCWD, "draft", AT_FDCWD, "bin/notify", strcmp(argv[1], "replace") ? 0 : RENAME_EXCHANGE);
    }
    usleep(round % 50 ? 50 : 20000);
  }
}
