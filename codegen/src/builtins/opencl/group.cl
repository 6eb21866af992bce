// Linear ids, the shape of sub-groups, votes, ballots, and copies that a work-group shares.

#include "group.h"

size_t OVERLOAD get_local_linear_id(void)
{
    return (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0);
}

HELPER size_t global_index(uint dimension) { return get_global_id(dimension) - get_global_offset(dimension); }

size_t OVERLOAD get_global_linear_id(void)
{
    return (global_index(2) * get_global_size(1) + global_index(1)) * get_global_size(0) + global_index(0);
}

HELPER uint sub_groups_for(uint work_items) { return whole_sub_groups(work_items + get_max_sub_group_size() - 1); }

uint OVERLOAD get_num_sub_groups(void) { return sub_groups_for(work_group_size()); }

uint OVERLOAD get_enqueued_num_sub_groups(void)
{
    return sub_groups_for(get_enqueued_local_size(0) * get_enqueued_local_size(1) * get_enqueued_local_size(2));
}

uint OVERLOAD get_sub_group_size(void)
{
    return min(get_max_sub_group_size(), work_group_size() - get_sub_group_id() * get_max_sub_group_size());
}

uint OVERLOAD first_active_lane(void) { return ctz(active_lanes()); }

int OVERLOAD sub_group_elect(void) { return first_active_lane() == get_sub_group_local_id(); }

int OVERLOAD sub_group_any(int predicate) { return ballot_word(predicate) != 0; }
int OVERLOAD sub_group_all(int predicate) { return ballot_word(!predicate) == 0; }
int OVERLOAD sub_group_non_uniform_any(int predicate) { return sub_group_any(predicate); }
int OVERLOAD sub_group_non_uniform_all(int predicate) { return sub_group_all(predicate); }

HELPER uint existing_lanes(void) { return first_lanes(get_sub_group_size()); }
HELPER uint possible_lanes(void) { return first_lanes(get_max_sub_group_size()); }
HELPER uint4 as_ballot(uint lanes) { return (uint4)(lanes, 0, 0, 0); }

uint4 OVERLOAD sub_group_ballot(int predicate) { return as_ballot(ballot_word(predicate)); }
uint4 OVERLOAD get_sub_group_eq_mask(void) { return as_ballot(own_lane()); }
uint4 OVERLOAD get_sub_group_lt_mask(void) { return as_ballot(lower_lanes()); }
uint4 OVERLOAD get_sub_group_le_mask(void) { return as_ballot(lanes_up_to_own()); }
uint4 OVERLOAD get_sub_group_gt_mask(void) { return as_ballot(existing_lanes() & ~lanes_up_to_own()); }
uint4 OVERLOAD get_sub_group_ge_mask(void) { return as_ballot(existing_lanes() & ~lower_lanes()); }

int OVERLOAD sub_group_inverse_ballot(uint4 ballot) { return (ballot.x & own_lane()) != 0; }
int OVERLOAD sub_group_ballot_bit_extract(uint4 ballot, uint index) { return ballot.x >> index & 1; }
uint OVERLOAD sub_group_ballot_bit_count(uint4 ballot) { return popcount(ballot.x & possible_lanes()); }
uint OVERLOAD sub_group_ballot_inclusive_scan(uint4 ballot) { return popcount(ballot.x & lanes_up_to_own()); }
uint OVERLOAD sub_group_ballot_exclusive_scan(uint4 ballot) { return popcount(ballot.x & lower_lanes()); }
uint OVERLOAD sub_group_ballot_find_lsb(uint4 ballot) { return ctz(ballot.x & possible_lanes()); }
uint OVERLOAD sub_group_ballot_find_msb(uint4 ballot) { return 31 - clz(ballot.x & possible_lanes()); }

int OVERLOAD work_group_any(int predicate) { return work_group_reduce_max(predicate != 0); }
int OVERLOAD work_group_all(int predicate) { return work_group_reduce_min(predicate != 0); }

ulong OVERLOAD share_in_work_group(ulong value, ulong x, ulong y, ulong z)
{
    if (get_local_id(0) == x & get_local_id(1) == y & get_local_id(2) == z)
        *work_group_scratch() = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    value = *work_group_scratch();
    barrier(CLK_LOCAL_MEM_FENCE);
    return value;
}

// Each work-item copies its share at once, and waiting is a barrier. An element is `words` words.
#define COPY_AS_GROUP(word, to_space, to_index, from_space, from_index)                                          \
    void OVERLOAD copy_as_group(to_space word *to, from_space word *from, ulong count, ulong stride, uint words) \
    {                                                                                                            \
        for (uint packed = get_local_linear_id(); packed < (uint)count * words; packed += work_group_size()) {   \
            ulong strided = stride == 1 ? packed : packed / words * stride * words + packed % words;             \
            to[to_index] = from[from_index];                                                                     \
        }                                                                                                        \
    }

#define COPIES(word)                                    \
    COPY_AS_GROUP(word, local, packed, global, strided) \
    COPY_AS_GROUP(word, global, strided, local, packed)

COPIES(uchar)
COPIES(ushort)
COPIES(uint)

void OVERLOAD wait_for_copies(void) { barrier(ALL_FENCES); }
