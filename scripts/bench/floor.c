/*
 * The least that a retirement of files has to do: hash each, record them durably, move each into a
 * hidden sibling, hash it again there, and sync. Usage: floor ROOT DIRECTORIES FILES_IN_EACH
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static EVP_MD *sha256;
static EVP_MD_CTX *context;

static int must(long result) {
  if (result < 0) {
    perror("floor");
    exit(1);
  }
  return (int)result;
}

static void hash(int directory, const char *name, unsigned char digest[32]) {
  static char chunk[65536];
  struct stat s;
  must(fstatat(directory, name, &s, AT_SYMLINK_NOFOLLOW));
  int fd = must(openat(directory, name, O_RDONLY | O_NOFOLLOW | O_NOATIME));
  EVP_DigestInit_ex(context, sha256, NULL);
  EVP_DigestUpdate(context, chunk, must(read(fd, chunk, sizeof chunk)));
  EVP_DigestFinal_ex(context, digest, NULL);
  close(fd);
}

static int by_name(const void *a, const void *b) { return strcmp(a, b); }

int main(int argc, char **argv) {
  if (argc != 4) return 2;
  int root = must(open(argv[1], O_DIRECTORY)), directories = atoi(argv[2]), files = atoi(argv[3]);
  int *parents = calloc(directories, sizeof(int)), *claims = calloc(directories, sizeof(int));
  unsigned char digest[32];
  char name[64];
  sha256 = EVP_MD_fetch(NULL, "SHA256", NULL);
  context = EVP_MD_CTX_new();
  FILE *manifest = fdopen(must(openat(root, "var/lib/manifest.new", O_WRONLY | O_CREAT, 0600)), "w");
  for (int d = 0; d < directories; d++) {
    sprintf(name, "opt/d%d", d);
    parents[d] = must(openat(root, name, O_DIRECTORY));
    for (int f = 0; f < files; f++) {
      sprintf(name, "f%d", f);
      hash(parents[d], name, digest);
      fprintf(manifest, "/opt/d%d/%s ", d, name);
      fwrite(digest, 1, sizeof digest, manifest);
    }
  }
  fflush(manifest);
  must(fsync(fileno(manifest)));
  /* The twelve other syncs of the records and the marker, each after a change. */
  int state = must(openat(root, "var/lib", O_DIRECTORY));
  for (int step = 0; step < 12; step++) {
    must(step % 2 ? renameat(state, "manifest", state, "manifest.new") : renameat(state, "manifest.new", state, "manifest"));
    must(fsync(state));
  }
  for (int d = 0; d < directories; d++) {
    must(mkdirat(parents[d], ".claim", 0700));
    claims[d] = must(openat(parents[d], ".claim", O_DIRECTORY));
    must(fsync(parents[d]));
  }
  /* In the order of their names, as mothball moves them: on ext4 the cost of a rename depends on it. */
  char(*sorted)[16] = calloc(files, sizeof *sorted);
  for (int f = 0; f < files; f++) sprintf(sorted[f], "f%d", f);
  qsort(sorted, files, sizeof *sorted, by_name);
  for (int d = 0; d < directories; d++) {
    for (int f = 0; f < files; f++) {
      must(renameat2(parents[d], sorted[f], claims[d], sorted[f], RENAME_NOREPLACE));
      hash(claims[d], sorted[f], digest);
    }
  }
  for (int d = 0; d < directories; d++) must(fsync(claims[d]) | fsync(parents[d]));
  return 0;
}
