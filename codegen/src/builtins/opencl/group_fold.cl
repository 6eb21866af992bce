// Reductions and scans. The operation and the extent are constants once these are inlined.

#include "group.h"

// Sums and products are made unsigned, where overflow is defined.
#define COMBINE_INTEGERS(type, unsigned_type)                      \
    HELPER type combine(type a, type b, uint operation)            \
    {                                                              \
        switch (operation) {                                       \
        case ADD: return (unsigned_type)a + (unsigned_type)b;      \
        case MULTIPLY: return (unsigned_type)a * (unsigned_type)b; \
        case MINIMUM: return a < b ? a : b;                        \
        case MAXIMUM: return a > b ? a : b;                        \
        case AND: return a & b;                                    \
        case OR: return a | b;                                     \
        default: return a ^ b;                                     \
        }                                                          \
    }

#define COMBINE_REALS(type)                                      \
    HELPER type combine(type a, type b, uint operation)          \
    {                                                            \
        switch (operation) {                                     \
        case ADD: return a + b;                                  \
        case MULTIPLY: return a * b;                             \
        case MINIMUM: return __builtin_elementwise_minnum(a, b); \
        default: return __builtin_elementwise_maxnum(a, b);      \
        }                                                        \
    }

// Every lane of the sub-group takes part, so a scan can double its reach at each step.
#define FOLD_SUB_GROUP(type)                                                              \
    HELPER type scan_sub_group(type x, uint operation)                                    \
    {                                                                                     \
        _Pragma("unroll")                                                                 \
        for (uint reach = 1; reach < MOST_LANES; reach *= 2) {                            \
            if (reach < get_max_sub_group_size()) {                                       \
                type combined = combine(sub_group_shuffle_up(x, reach), x, operation);    \
                x = get_sub_group_local_id() >= reach ? combined : x;                     \
            }                                                                             \
        }                                                                                 \
        return x;                                                                         \
    }                                                                                     \
                                                                                          \
    HELPER type from_scan(type inclusive, type identity, uint extent)                     \
    {                                                                                     \
        if (extent == INCLUSIVE)                                                          \
            return inclusive;                                                             \
        uint end = extent == REDUCE ? get_sub_group_size() : get_sub_group_local_id();    \
        type last = sub_group_shuffle(inclusive, end - 1);                                \
        return extent == EXCLUSIVE & end == 0 ? identity : last;                          \
    }                                                                                     \
                                                                                          \
    type OVERLOAD fold_sub_group(type x, type identity, uint operation, uint extent)      \
    {                                                                                     \
        return from_scan(scan_sub_group(x, operation), identity, extent);                 \
    }

// Any lanes may be missing, so those that are there take turns to offer their value to their cluster.
#define FOLD_ACTIVE_LANES(type)                                                                              \
    type OVERLOAD fold_active_lanes(type x, type identity, uint operation, uint extent, uint cluster)        \
    {                                                                                                        \
        uint wanted = extent == INCLUSIVE   ? lanes_up_to_own()                                              \
                      : extent == EXCLUSIVE ? lower_lanes()                                                  \
                                            : first_lanes(cluster) << (get_sub_group_local_id() & -cluster); \
        type result = identity;                                                                              \
        for (uint waiting = active_lanes(); waiting; waiting &= waiting - 1) {                               \
            type offered = sub_group_shuffle(x, ctz(waiting));                                               \
            result = wanted & waiting & -waiting ? combine(result, offered, operation) : result;             \
        }                                                                                                    \
        return result;                                                                                       \
    }

// Each sub-group posts its total, and one work-item turns the totals into running ones.
#define FOLD_WORK_GROUP(type)                                                               \
    HELPER type total_of(type x, uint operation)                                            \
    {                                                                                       \
        switch (operation) {                                                                \
        case ADD: return sub_group_reduce_add(x);                                           \
        case MINIMUM: return sub_group_reduce_min(x);                                       \
        case MAXIMUM: return sub_group_reduce_max(x);                                       \
        default: return scan_sub_group(x, operation);                                       \
        }                                                                                   \
    }                                                                                       \
                                                                                            \
    type OVERLOAD fold_work_group(type x, type identity, uint operation, uint extent)       \
    {                                                                                       \
        local type *totals = (local type *)work_group_scratch();                            \
        uint id = get_sub_group_id(), count = get_num_sub_groups();                         \
        type inclusive = extent == REDUCE ? total_of(x, operation)                          \
                                          : scan_sub_group(x, operation);                   \
        type within = extent == REDUCE ? identity : from_scan(inclusive, identity, extent); \
        if (get_sub_group_local_id() == get_sub_group_size() - 1)                           \
            totals[id] = inclusive;                                                         \
        barrier(CLK_LOCAL_MEM_FENCE);                                                       \
        if (get_local_linear_id() == 0)                                                     \
            for (uint next = 1; next < count; next++)                                       \
                totals[next] = combine(totals[next - 1], totals[next], operation);          \
        barrier(CLK_LOCAL_MEM_FENCE);                                                       \
        type result = extent == REDUCE ? totals[count - 1]                                  \
                      : id == 0        ? within                                             \
                                       : combine(totals[id - 1], within, operation);        \
        barrier(CLK_LOCAL_MEM_FENCE);                                                       \
        return result;                                                                      \
    }

// Partial results of a serial reduction, so that a step need not wait for the one before it.
#define CHAINS 4
#define IS_INTEGER(type) ((type)0.5f == 0)

// Where one thread runs the whole group, nothing is gained by sharing the work: every work-item posts its value, and
// the first folds them all. The least or greatest integer comes sooner from atomics, as those of all lanes become one.
#define FOLD_SERIALLY(type)                                                                                            \
    HELPER type reduce_in_chains(local type *values, uint count, uint operation)                                       \
    {                                                                                                                  \
        type chains[CHAINS] = {values[0], values[1], values[2], values[3]};                                            \
        for (uint next = CHAINS; next < count; next += CHAINS) {                                                       \
            _Pragma("unroll")                                                                                          \
            for (uint chain = 0; chain < CHAINS; chain++)                                                              \
                chains[chain] = combine(chains[chain], values[next + chain], operation);                               \
        }                                                                                                              \
        return combine(combine(chains[0], chains[1], operation), combine(chains[2], chains[3], operation), operation); \
    }                                                                                                                  \
                                                                                                                       \
    HELPER type extreme_in_group(local type *total, type x, type identity, uint operation)                             \
    {                                                                                                                  \
        if (get_local_linear_id() == 0)                                                                                \
            *total = identity;                                                                                         \
        barrier(CLK_LOCAL_MEM_FENCE);                                                                                  \
        if (operation == MINIMUM)                                                                                      \
            __atomic_fetch_min(total, x, __ATOMIC_RELAXED);                                                            \
        else                                                                                                           \
            __atomic_fetch_max(total, x, __ATOMIC_RELAXED);                                                            \
        barrier(CLK_LOCAL_MEM_FENCE);                                                                                  \
        x = *total;                                                                                                    \
        barrier(CLK_LOCAL_MEM_FENCE);                                                                                  \
        return x;                                                                                                      \
    }                                                                                                                  \
                                                                                                                       \
    type OVERLOAD fold_serially(type x, type identity, uint operation, uint extent)                                    \
    {                                                                                                                  \
        local type *values = (local type *)work_group_scratch();                                                       \
        if (IS_INTEGER(type) & extent == REDUCE & (operation == MINIMUM | operation == MAXIMUM))                       \
            return extreme_in_group(values, x, identity, operation);                                                   \
        size_t id = get_local_linear_id();                                                                             \
        uint count = work_group_size();                                                                                \
        values[id] = x;                                                                                                \
        barrier(CLK_LOCAL_MEM_FENCE);                                                                                  \
        if (id == 0) {                                                                                                 \
            uint done = extent == REDUCE & count >= CHAINS ? count & -CHAINS : 1;                                      \
            type total = done > 1 ? reduce_in_chains(values, done, operation) : values[0];                             \
            for (; done < count; done++)                                                                               \
                values[done] = total = combine(total, values[done], operation);                                        \
            values[count - 1] = total;                                                                                 \
        }                                                                                                              \
        barrier(CLK_LOCAL_MEM_FENCE);                                                                                  \
        type result = extent == REDUCE      ? values[count - 1]                                                        \
                      : extent == INCLUSIVE ? values[id]                                                               \
                      : id == 0             ? identity                                                                 \
                                            : values[id - 1];                                                          \
        barrier(CLK_LOCAL_MEM_FENCE);                                                                                  \
        return result;                                                                                                 \
    }

#define FOLDS(type) FOLD_SUB_GROUP(type) FOLD_ACTIVE_LANES(type) FOLD_WORK_GROUP(type) FOLD_SERIALLY(type)

COMBINE_INTEGERS(int, uint)
FOLDS(int)
COMBINE_INTEGERS(uint, uint)
FOLDS(uint)
COMBINE_INTEGERS(long, ulong)
FOLDS(long)
COMBINE_INTEGERS(ulong, ulong)
FOLDS(ulong)
COMBINE_REALS(float)
FOLDS(float)
COMBINE_REALS(double)
FOLDS(double)
