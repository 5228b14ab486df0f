/* What programs have built in. This file must compile against every later release. */
#include <hpk/copy.h>
#include <hpk/jit.h>
#include <hpk/store.h>

#define SIZE(type, bytes) _Static_assert(sizeof(type) == (bytes), #type)
#define AT(type, member, offset) _Static_assert(offsetof(type, member) == (offset), #member)
#define IS(name, value) _Static_assert((name) == (value), #name)

SIZE(hpk_csr, 64);
AT(hpk_csr, rows, 0);
AT(hpk_csr, columns, 8);
AT(hpk_csr, entries, 16);
AT(hpk_csr, value_bytes, 24);
AT(hpk_csr, starts, 32);
AT(hpk_csr, indices, 40);
AT(hpk_csr, values, 48);
AT(hpk_csr, owner, 56);

SIZE(hpk_store, 32);
AT(hpk_store, data, 0);
AT(hpk_store, read, 8);
AT(hpk_store, write, 16);
AT(hpk_store, user, 24);

SIZE(hpk_view, 24);
AT(hpk_view, device, 0);
AT(hpk_view, data, 8);
AT(hpk_view, strides, 16);

SIZE(hpk_copy_strategy, 24);
AT(hpk_copy_strategy, staging, 0);
AT(hpk_copy_strategy, method, 4);
AT(hpk_copy_strategy, route, 8);
AT(hpk_copy_strategy, chunk_bytes, 16);

SIZE(hpk_pattern, 32);
AT(hpk_pattern, entries, 0);
AT(hpk_pattern, starts, 8);
AT(hpk_pattern, indices, 16);
AT(hpk_pattern, start_element, 24);
AT(hpk_pattern, index_element, 28);

SIZE(hpk_argument, 112);
AT(hpk_argument, name, 0);
AT(hpk_argument, element, 8);
AT(hpk_argument, flags, 12);
AT(hpk_argument, rank, 16);
AT(hpk_argument, extents, 24);
AT(hpk_argument, strides, 32);
AT(hpk_argument, data, 40);
AT(hpk_argument, device, 48);
AT(hpk_argument, pattern, 56);
AT(hpk_argument, result, 64);
AT(hpk_argument, store, 72);

SIZE(hpk_shape, 72);
AT(hpk_shape, element, 0);
AT(hpk_shape, rank, 4);
AT(hpk_shape, extents, 8);

AT(hpk_parameter, name, 0);
AT(hpk_parameter, type, 8);
AT(hpk_parameter, direction, 16);
AT(hpk_parameter, element, 20);
AT(hpk_parameter, rank, 24);
AT(hpk_parameter, is_sparse, 28);
AT(hpk_parameter, is_constant, 32);
AT(hpk_parameter, default_value, 40);

IS(HPK_OK, 0);
IS(HPK_INVALID_ARGUMENT, 1);
IS(HPK_OUT_OF_MEMORY, 2);
IS(HPK_UNAVAILABLE, 3);
IS(HPK_PROGRAM_ERROR, 4);
IS(HPK_DEVICE_ERROR, 5);
IS(HPK_INTERNAL_ERROR, 6);
IS(HPK_INTERRUPTED, 7);
IS(HPK_BOOL, 1);
IS(HPK_U8, 2);
IS(HPK_I32, 3);
IS(HPK_I64, 4);
IS(HPK_F16, 5);
IS(HPK_BF16, 6);
IS(HPK_F32, 7);
IS(HPK_F64, 8);
IS(HPK_IN, 1);
IS(HPK_OUT, 2);
IS(HPK_INOUT, 3);
IS(HPK_STAGING_AUTO, 0);
IS(HPK_STAGING_DIRECT, 1);
IS(HPK_STAGING_PACKED, 2);
IS(HPK_METHOD_AUTO, 0);
IS(HPK_METHOD_KERNEL, 1);
IS(HPK_METHOD_2D, 2);
IS(HPK_METHOD_FRAGMENTS, 3);
IS(HPK_ROUTE_AUTO, 0);
IS(HPK_ROUTE_PEER, 1);
IS(HPK_ROUTE_HOST, 2);
IS(HPK_READ_ONLY, 1);
IS(HPK_CHANGED, 2);
IS(HPK_FROM_DEFAULT, 4);
