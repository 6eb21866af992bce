// Questions about generic pointers, under the names that clang gives them.

#include "group.h"

enum address_space { PRIVATE_SPACE = 0, GLOBAL_SPACE = 1, LOCAL_SPACE = 3 };

uint PURE address_space_of(void *pointer);

global void *__to_global(void *pointer)
{
    return address_space_of(pointer) == GLOBAL_SPACE ? (global void *)pointer : NULL_IN(global);
}

local void *__to_local(void *pointer) { return address_space_of(pointer) == LOCAL_SPACE ? (local void *)pointer : NULL_IN(local); }

private void *__to_private(void *pointer)
{
    return address_space_of(pointer) == PRIVATE_SPACE ? (private void *)pointer : NULL_IN(private);
}

cl_mem_fence_flags OVERLOAD get_fence(void *pointer)
{
    return address_space_of(pointer) == LOCAL_SPACE ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE;
}
