/* What generated host code calls. Programs use <hpk/runtime.h> and the generated header instead.
 *
 * A call is one run of a compiled kernel on one queue. Its first failure sticks: from then on every
 * function here does nothing (a read gives zeros), until hpk_call_end returns that failure. So the
 * generated code asks only where it could otherwise go on for long. A null call has failed, and
 * the null array that a failed call hands out is accepted everywhere. */
#ifndef HPK_CALL_H
#define HPK_CALL_H

#include <hpk/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Compiled code passes the version that it was made for; the runtime keeps serving old ones. It
 * stands for all that a stored library relies on: this header, <hpk/pieces.h>, <hpk/device.h> and
 * the layout of compressed planes. Nothing in them may change, and an addition raises it. */
#define HPK_CALL_VERSION 1

typedef struct hpk_call hpk_call;
typedef struct hpk_array hpk_array;
typedef struct hpk_fault hpk_fault;

/* Where the kernels of a call come from. */
enum {
  HPK_KERNELS_CPU = 0,    /* Machine code, for hpk_launch_cpu. */
  HPK_KERNELS_SOURCE = 1, /* HIP source, for hpk_launch_gpu; the device compiles it once. */
  HPK_KERNELS_HIP = 2,    /* Linked into the caller, and launched by <hpk/launch.h>. */
  HPK_KERNELS_CUDA = 3,
  HPK_KERNELS_SIM = 4
};

/* Fails if the queue's device cannot run such kernels. `source` is for HPK_KERNELS_SOURCE. */
HPK_API hpk_call *hpk_call_begin(hpk_queue *queue, int32_t version, int32_t kernels,
                                 const char *source);
/* The same for kernels that were made for `architecture` and do not suit every GPU. Also fails
 * unless the device has waves of `wave_size` lanes (or that is 0), `lds_bytes` for a workgroup, and
 * the matrix `instructions`, whose names are separated by spaces. */
HPK_API hpk_call *hpk_call_begin_needing(hpk_queue *queue, int32_t version, int32_t kernels,
                                         const char *source, const char *architecture,
                                         int32_t wave_size, int64_t lds_bytes,
                                         const char *instructions);
/* Which of several variants to call, counted from 0. `architectures` are separated by spaces. It is
 * the device's own, else the first GPU's whose name is nearest. A variant that does not suit the
 * queue says so itself, when it is called. */
HPK_API int32_t hpk_call_choose(hpk_queue *queue, const char *architectures);
/* Waits for the queue, puts swapped contents back into the caller's memory, and frees the rest. */
HPK_API hpk_status hpk_call_end(hpk_call *call);
/* 1 until the call fails. Does not wait for the device. */
HPK_API int32_t hpk_call_ok(hpk_call *call);
/* hpk_call_ok for the top of an outermost loop, which also reports progress. `total` is 0 if it is
 * not known. */
HPK_API int32_t hpk_call_step(hpk_call *call, int64_t done, int64_t total);
/* Fails if the pointer to a scalar parameter is null. */
HPK_API void hpk_call_require(hpk_call *call, const char *name, const void *scalar);
/* Fails with HPK_PROGRAM_ERROR, unless a kernel reported a fault before. In `message`, {0} and {1}
 * stand for the two values, and doubled braces for single ones. */
HPK_API void hpk_call_fail(hpk_call *call, const char *message, int64_t first, int64_t second);

/* The record, in device memory, in which kernels report a fault: an int32_t site that is 0 until
 * the first report, then two int64_t values at bytes 8 and 16. `messages` holds a message for each
 * site from 1 on, each ending in a NUL. A report fails the call: at once on the CPU, and on a GPU
 * no later than the next read or the end. */
HPK_API hpk_fault *hpk_call_fault(hpk_call *call, const char *messages);
/* How CPU kernels report. The first report wins. */
HPK_API void hpk_fault_report(hpk_fault *fault, int32_t site, int64_t first, int64_t second);

/* Wraps the caller's device memory. Fails for a negative extent, a size beyond 2^55 bytes, null or
 * misaligned data that is not empty, or an overlap with another borrowed array if either is
 * `written`. */
HPK_API hpk_array *hpk_array_borrow(hpk_call *call, const char *name, int64_t element_bytes,
                                    int32_t rank, const int64_t *extents, const void *data,
                                    int32_t written);
/* An array of undefined contents. Memory released earlier in the call is used again. */
HPK_API hpk_array *hpk_array_create(hpk_call *call, const char *name, int64_t element_bytes,
                                    int32_t rank, const int64_t *extents);
/* An array that is computed from the borrowed, read-only `source`, in the way that the `key_length`
 * numbers of `key` stand for. It has the contents of an earlier one with the same source and key,
 * if that was kept: within the call, or if `lasting`, until hpk_constant_changed. If not, it is new
 * and must be filled. */
HPK_API hpk_array *hpk_array_keep(hpk_call *call, const char *name, int64_t element_bytes,
                                  int32_t rank, const int64_t *extents, const hpk_array *source,
                                  int32_t key_length, const int64_t *key, int32_t lasting);
HPK_API int32_t hpk_array_is_new(const hpk_array *array);
HPK_API void hpk_array_release(hpk_call *call, hpk_array *array);
/* Where the array's cells are now. Swapping, creating or releasing any array may change that. */
HPK_API void *hpk_array_data(const hpk_array *array);
HPK_API void hpk_array_zero(hpk_call *call, hpk_array *array);
/* For two arrays of one size. A swap moves no data. */
HPK_API void hpk_array_copy(hpk_call *call, hpk_array *to, hpk_array *from);
HPK_API void hpk_array_swap(hpk_call *call, hpk_array *first, hpk_array *second);
/* Waits for the queue, and copies `bytes` from `offset` bytes into the array to the host. */
HPK_API void hpk_array_read(hpk_call *call, hpk_array *array, int64_t offset, int64_t bytes,
                            void *to);

/* A slot is an array whose length changes. It is made by hpk_array_create with the one extent 0. */

/* Gives a slot `bytes` of undefined contents in place of its old ones. */
HPK_API void hpk_slot_resize(hpk_call *call, hpk_array *slot, int64_t bytes);
/* Gives `to` the memory of `from`, which is left empty. */
HPK_API void hpk_slot_move(hpk_call *call, hpk_array *to, hpk_array *from);

/* Lets three slots stand for the caller's arrays, and returns the number of entries. Fails unless
 * the matrix has this shape and type, and its arrays are there. They are only read; a slot that is
 * resized or moved to lets go of them. */
HPK_API int64_t hpk_csr_borrow(hpk_call *call, const char *name, const hpk_csr *matrix,
                               int64_t rows, int64_t columns, int64_t value_bytes,
                               hpk_array *starts, hpk_array *indices, hpk_array *values);
/* For a borrowed matrix that a kernel found in disorder. Fails if a start or a column is out of
 * range, or else fills the slots with sorted rows without repeats, and returns their entries. */
HPK_API int64_t hpk_csr_repair(hpk_call *call, const char *name, int64_t columns,
                               int64_t value_bytes, hpk_array *starts, hpk_array *indices,
                               hpk_array *values);
/* Takes the memory of three slots that own it, and hands it to the caller in `*matrix` if the call
 * ends well. With `replaces`, what `*matrix` held is then released; otherwise it is never read. */
HPK_API void hpk_csr_give(hpk_call *call, const char *name, hpk_csr *matrix, int32_t replaces,
                          int64_t rows, int64_t columns, int64_t value_bytes, hpk_array *starts,
                          hpk_array *indices, hpk_array *values);

/* In both launches `arguments` holds a pointer to the value of each kernel argument, and `name` is
 * a string constant. A launch of no tiles or workgroups does nothing. */

/* How many tiles hpk_launch_cpu runs at once; at least 1. */
HPK_API int64_t hpk_call_threads(hpk_call *call);
/* Runs `kernel` for every tile in 0..tiles on the device's threads, and waits. */
HPK_API void hpk_launch_cpu(hpk_call *call, const char *name,
                            void (*kernel)(void *const *arguments, int64_t tile), int64_t tiles,
                            void *const *arguments);
/* Queues the kernel `name` of the call's source. `shape` is the workgroups along x, y and z, then
 * the threads of one workgroup along x, y and z. */
HPK_API void hpk_launch_gpu(hpk_call *call, const char *name, const int64_t shape[6],
                            void *const *arguments);
/* The same for a kernel that is linked into the caller. `kernel` is what hipLaunchKernel or
 * cudaLaunchKernel takes, and `launcher` calls that function and returns null or its error. For
 * HPK_KERNELS_SIM, `kernel` is the driver's own handle and there is no launcher. */
typedef const char *(*hpk_launcher)(const void *kernel, const int64_t shape[6],
                                    void *const *arguments, void *stream);
HPK_API void hpk_launch_linked(hpk_call *call, const char *name, const void *kernel,
                               hpk_launcher launcher, const int64_t shape[6],
                               void *const *arguments);

/* A compiled library exports one of these as `hpk_library`. `manifest` is JSON that describes the
 * parameters. `entry` takes a pointer for each parameter (an array's device address, or the host
 * address of a scalar), then the address of each size that the manifest leaves open. */
typedef hpk_status (*hpk_entry)(hpk_queue *queue, void *const *arguments);
typedef struct hpk_library_info {
  const char *manifest;
  hpk_entry entry;
} hpk_library_info;

#ifdef __cplusplus
}
#endif
#endif
