/* Arrays that need not fit on a device. The conventions are those of <hpk/runtime.h>. */
#ifndef HPK_STORE_H
#define HPK_STORE_H

#include <hpk/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What a kernel that was compiled with `--pieces` takes for each array. */
typedef struct hpk_store {
  /* The whole array in the host's memory, in dense rows. If it is null, the functions are used. */
  void *data;
  /* Each moves the box with `extents` cells from `begin` on, from or to dense rows on the host, and
   * returns null or what went wrong. `read` is asked only for contents from before the call, and
   * may be null if those are zeros. `write` gets only final contents, each cell once and from one
   * rank, and may be null if nobody wants them. Threads may call both at once. A message is
   * copied before that thread calls either again. */
  const char *(*read)(void *user, const int64_t *begin, const int64_t *extents, void *to);
  const char *(*write)(void *user, const int64_t *begin, const int64_t *extents, const void *from);
  void *user;
} hpk_store;

#ifdef __cplusplus
}
#endif
#endif
