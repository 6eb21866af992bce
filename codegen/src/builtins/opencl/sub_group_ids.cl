// A work-item's place among the sub-groups. These stand apart from their callers, so that a back end that knows better
// can take their place.

#include "group.h"

uint OVERLOAD get_sub_group_id(void) { return whole_sub_groups(get_local_linear_id()); }

uint OVERLOAD get_sub_group_local_id(void) { return (uint)get_local_linear_id() & (get_max_sub_group_size() - 1); }
