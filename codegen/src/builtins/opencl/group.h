// What the work-group and sub-group functions share. A set of lanes is a word with a bit for each.

#pragma once
#include "common.h"

#define ALL_FENCES (CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

// In the order of OPERATIONS and EXTENTS in group.rs.
enum operation { ADD, MULTIPLY, MINIMUM, MAXIMUM, AND, OR, XOR };
enum extent { REDUCE, INCLUSIVE, EXCLUSIVE };

#define MOST_LANES 32

// Local memory with a slot for each sub-group, or for each work-item where groups are folded serially.
local ulong *PURE work_group_scratch(void);

ulong OVERLOAD share_in_work_group(ulong value, ulong x, ulong y, ulong z);

HELPER uint work_group_size(void)
{
    return (uint)get_local_size(0) * (uint)get_local_size(1) * (uint)get_local_size(2);
}

// A sub-group's full size is a power of two.
HELPER uint whole_sub_groups(uint work_items) { return work_items >> ctz(get_max_sub_group_size()); }

HELPER uint active_lanes(void) { return ballot_word(1); }

// For a count from 1 to MOST_LANES.
HELPER uint first_lanes(uint count) { return ~0u >> (MOST_LANES - count); }

HELPER uint own_lane(void) { return 1u << get_sub_group_local_id(); }
HELPER uint lower_lanes(void) { return own_lane() - 1; }
HELPER uint lanes_up_to_own(void) { return 2 * own_lane() - 1; }
