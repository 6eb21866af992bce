// Device-side enqueue, under the names that clang and enqueue.rs give its functions.
//
// Every request becomes a record that the host acts on after the launch. So a child always starts after its parent's
// work-items have ended, which every value of the flags allows. An event is a number, and lives until the kernel that
// the host enqueued is complete.

#include "common.h"

// As abi::EnqueueHeader.
typedef global struct {
    ulong default_queue;
    global ulong (*event_times)[2];
    ulong timed_events;
    volatile uint used;
    uint capacity;
    volatile uint event_count;
    uint max_group_size, preferred_group_multiple, sub_group_size;
    uchar records[];
} *enqueue_header;

// As abi::BlockLimits.
typedef global struct {
    ulong id, local_size;
    uint max_group_size, uniform_groups;
} *block_limits;

// As abi::EnqueueLimits.
typedef global struct {
    block_limits blocks;
    ulong block_count, local_memory, local_alignment;
} *enqueue_limits;

// As abi::EnqueueRecord.
typedef global struct {
    uint size, kind;
    ulong event, value;
    uint wait_count, local_count, literal_size, work_dim;
    ulong global_offset[3], global_size[3], local_size[3];
    ulong words[];
} *enqueue_record;

enum { KERNEL, MARKER, STATUS, CAPTURE };

// A queue_t or a clk_event_t. Programs store those under their own types, so this one must alias any.
typedef private void *handle __attribute__((may_alias));
typedef const private ndrange_t *range;
typedef const private size_t *sizes;

global void *PURE enqueue_state(void);
#define HEADER ((enqueue_header)enqueue_state())
#define LIMITS ((enqueue_limits)enqueue_state() - 1)

// Commands may fill only half of the space, since the other requests have no way to report a failure.
static enqueue_record append(uint kind, ulong extra_size, ulong event, ulong value)
{
    enqueue_header header = HEADER;
    enqueue_record record;
    ulong size = (sizeof *record + extra_size + 7) & -8;
    uint limit = kind == KERNEL || kind == MARKER ? header->capacity / 2 : header->capacity;
    uint start = header->used;
    for (uint seen;; start = seen) {
        if (start + size > limit)
            return 0;
        seen = atomic_cmpxchg(&header->used, start, start + (uint)size);
        if (seen == start)
            break;
    }
    record = (enqueue_record)(header->records + start);
    record->size = size;
    record->kind = kind;
    record->event = event;
    record->value = value;
    record->wait_count = record->local_count = record->literal_size = 0;
    return record;
}

handle __get_default_queue_0(void) { return (handle)HEADER->default_queue; }
handle __create_user_event_0(void) { return (handle)(ulong)(atomic_inc(&HEADER->event_count) + 1); }
bool __is_valid_event_1(handle event) { return (ulong)event - 1 < HEADER->event_count; }
void __retain_event_1(handle event) {}
void __release_event_1(handle event) {}
void __set_user_event_status_2(handle event, int status) { append(STATUS, 0, (ulong)event, status); }

void __capture_event_profiling_info_3(handle event, int name, global ulong *times)
{
    ulong index = (ulong)event - 1;
    if (index < HEADER->timed_events && HEADER->event_times[index][0] != 0) {
        times[0] = HEADER->event_times[index][0];
        times[1] = HEADER->event_times[index][1];
    } else {
        append(CAPTURE, 0, (ulong)event, (ulong)times);
    }
}

// Starts the record of a command, with room for `extra_size` bytes after its wait list.
static enqueue_record append_command(uint kind, ulong value, ulong extra_size, handle queue, uint wait_count,
                                     const handle *waits, handle *event)
{
    if (!queue || (wait_count > 0 && !waits))
        return 0;
    for (uint index = 0; index < wait_count; index++) {
        if (!__is_valid_event_1(waits[index]))
            return 0;
    }
    enqueue_record record = append(kind, wait_count * sizeof(ulong) + extra_size, 0, value);
    if (!record)
        return 0;
    record->wait_count = wait_count;
    for (uint index = 0; index < wait_count; index++)
        record->words[index] = (ulong)waits[index];
    if (event)
        record->event = (ulong)(*event = __create_user_event_0());
    return record;
}

int __enqueue_marker_4(handle queue, uint wait_count, const handle *waits, handle *event)
{
    bool is_queued = wait_count > 0 && append_command(MARKER, 0, 0, queue, wait_count, waits, event);
    return is_queued ? CLK_SUCCESS : CLK_ENQUEUE_FAILURE;
}

// Work-items in a group of the range; 0 if it leaves that open.
HELPER ulong group_size(range shape)
{
    ulong items = 1;
    for (uint axis = 0; axis < 3; axis++)
        items *= axis < shape->workDimension ? min(shape->localWorkSize[axis], (size_t)USHRT_MAX) : 1;
    return items;
}

// Null if the program has no such block.
static block_limits limits_of(void *block)
{
    for (ulong low = 0, high = LIMITS->block_count; low < high;) {
        ulong middle = (low + high) / 2;
        block_limits limits = LIMITS->blocks + middle;
        if (limits->id == (ulong)block)
            return limits;
        if (limits->id < (ulong)block)
            low = middle + 1;
        else
            high = middle;
    }
    return 0;
}

static bool range_fits(range shape, block_limits limits)
{
    if (shape->workDimension - 1 >= 3)
        return false;
    ulong group = group_size(shape), items = 1;
    for (uint axis = 0; axis < shape->workDimension; axis++) {
        ulong size = shape->globalWorkSize[axis];
        bool overflows = shape->globalWorkOffset[axis] > ULONG_MAX - size || (size && items > ULONG_MAX / size);
        if (overflows || (group && limits->uniform_groups && size % shape->localWorkSize[axis]))
            return false;
        items *= size;
    }
    return max(group, 1ul) <= limits->max_group_size;
}

// Lays the arguments out as KernelCode::local_memory_size does.
static bool local_memory_fits(uint count, sizes local_sizes, block_limits limits)
{
    ulong used = limits->local_size;
    for (uint index = 0; index < count; index++) {
        ulong size = local_sizes[index];
        if (size == 0 || size > LIMITS->local_memory)
            return false;
        ulong alignment = min(1ul << (63 - clz(size)), LIMITS->local_alignment);
        used = ((used + alignment - 1) & -alignment) + size;
    }
    return used <= LIMITS->local_memory;
}

// A block literal starts with its size.
int __enqueue_kernel_events_varargs(handle queue, int flags, range shape, uint wait_count, const handle *waits,
                                    handle *event, void *block, const void *literal, uint local_count,
                                    sizes local_sizes)
{
    block_limits limits = limits_of(block);
    if (!limits || !range_fits(shape, limits) || !local_memory_fits(local_count, local_sizes, limits))
        return CLK_ENQUEUE_FAILURE;
    uint literal_size = *(const uint *)literal;
    ulong extra_size = local_count * sizeof(ulong) + literal_size;
    enqueue_record record = append_command(KERNEL, (ulong)block, extra_size, queue, wait_count, waits, event);
    if (!record)
        return CLK_ENQUEUE_FAILURE;

    record->local_count = local_count;
    record->literal_size = literal_size;
    record->work_dim = shape->workDimension;
    for (uint axis = 0; axis < 3; axis++) {
        bool is_used = axis < shape->workDimension;
        record->global_offset[axis] = is_used ? shape->globalWorkOffset[axis] : 0;
        record->global_size[axis] = is_used ? shape->globalWorkSize[axis] : 1;
        record->local_size[axis] = is_used ? shape->localWorkSize[axis] : 1;
    }
    for (uint index = 0; index < local_count; index++)
        record->words[wait_count + index] = local_sizes[index];
    global uchar *copy = (global uchar *)&record->words[wait_count + local_count];
    for (uint byte = 0; byte < literal_size; byte++)
        copy[byte] = ((const uchar *)literal)[byte];
    return CLK_SUCCESS;
}

int __enqueue_kernel_varargs(handle queue, int flags, range shape, void *block, const void *literal, uint local_count,
                             sizes local_sizes)
{
    return __enqueue_kernel_events_varargs(queue, flags, shape, 0, 0, 0, block, literal, local_count, local_sizes);
}

int __enqueue_kernel_basic_events(handle queue, int flags, range shape, uint wait_count, const handle *waits,
                                  handle *event, void *block, const void *literal)
{
    return __enqueue_kernel_events_varargs(queue, flags, shape, wait_count, waits, event, block, literal, 0, 0);
}

int __enqueue_kernel_basic(handle queue, int flags, range shape, void *block, const void *literal)
{
    return __enqueue_kernel_events_varargs(queue, flags, shape, 0, 0, 0, block, literal, 0, 0);
}

uint __get_kernel_work_group_size_impl(void *block, void *literal)
{
    block_limits limits = limits_of(block);
    return limits ? max(limits->max_group_size, 1u) : HEADER->max_group_size;
}

uint __get_kernel_preferred_work_group_size_multiple_impl(void *block, void *literal)
{
    return HEADER->preferred_group_multiple;
}

uint __get_kernel_max_sub_group_size_for_ndrange_impl(range shape, void *block, void *literal)
{
    return HEADER->sub_group_size;
}

uint __get_kernel_sub_group_count_for_ndrange_impl(range shape, void *block, void *literal)
{
    return (max(group_size(shape), 1ul) + HEADER->sub_group_size - 1) / HEADER->sub_group_size;
}

uint __get_kernel_max_num_sub_groups_impl(void *block, void *literal)
{
    return max(__get_kernel_work_group_size_impl(block, literal) / HEADER->sub_group_size, 1u);
}

uint __get_kernel_local_size_for_sub_group_count_impl(uint count, void *block, void *literal)
{
    return count <= __get_kernel_max_num_sub_groups_impl(block, literal) ? count * HEADER->sub_group_size : 0;
}

HELPER void build_range(private ndrange_t *shape, uint dimensions, sizes offset, sizes global_size, sizes local_size)
{
    shape->workDimension = dimensions;
    for (uint axis = 0; axis < 3; axis++) {
        bool is_used = axis < dimensions;
        shape->globalWorkOffset[axis] = is_used && offset ? offset[axis] : 0;
        shape->globalWorkSize[axis] = is_used ? global_size[axis] : 0;
        shape->localWorkSize[axis] = is_used && local_size ? local_size[axis] : 0;
    }
}

// The first parameter is where the result goes.
#define RANGES(dimensions, type, address_of)                                                                        \
    void __ndrange_##dimensions##D_2(private ndrange_t *shape, type global_size)                                    \
    {                                                                                                               \
        build_range(shape, dimensions, 0, address_of global_size, 0);                                               \
    }                                                                                                               \
    void __ndrange_##dimensions##D_3(private ndrange_t *shape, type global_size, type local_size)                   \
    {                                                                                                               \
        build_range(shape, dimensions, 0, address_of global_size, address_of local_size);                           \
    }                                                                                                               \
    void __ndrange_##dimensions##D_4(private ndrange_t *shape, type offset, type global_size, type local_size)      \
    {                                                                                                               \
        build_range(shape, dimensions, address_of offset, address_of global_size, address_of local_size);           \
    }

RANGES(1, size_t, &)
RANGES(2, sizes, )
RANGES(3, sizes, )
