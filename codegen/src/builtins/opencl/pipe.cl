// Pipes, under the names that clang gives their functions. The last two arguments are a packet's size and alignment.
//
// A kernel either reads a pipe or writes it, and sees another kernel's packets only after that one has finished. So
// reserving packets is all that moves a position, and committing them has nothing left to do.

#include "group.h"

// As abi::PipeHeader and abi::PIPE_PACKETS_OFFSET.
typedef global struct {
    uint packet_size, max_packets;
    volatile uint read_position, write_position;
    uchar packets[] __attribute__((aligned(128)));
} *pipe_memory;

// A reservation is the position of its first packet.
typedef private void *reservation;
#define NO_POSITION UINT_MAX

HELPER reservation as_reservation(uint position) { return (reservation)(long)(int)position; }
HELPER uint position_of(reservation id) { return (uint)(ulong)id; }

bool OVERLOAD is_valid_reserve_id(reservation id) { return position_of(id) != NO_POSITION; }

HELPER uint wrap(uint position, uint period) { return position >= period ? position - period : position; }

HELPER uint packets_between(pipe_memory memory, uint read, uint write)
{
    return write >= read ? write - read : write + 2 * memory->max_packets - read;
}

// Moves one end of the pipe on by `count`, and returns where it was.
static uint reserve(pipe_memory memory, uint count, bool is_reading)
{
    volatile global uint *end = is_reading ? &memory->read_position : &memory->write_position;
    // The other end is read only once. A loop that watched it would count as waiting for another work-item.
    uint first = *end;
    uint available = is_reading ? packets_between(memory, first, memory->write_position)
                                : memory->max_packets - packets_between(memory, memory->read_position, first);
    for (uint position = first;;) {
        if (count > sub_sat(available, packets_between(memory, first, position)))
            return NO_POSITION;
        uint seen = atomic_cmpxchg(end, position, wrap(position + count, 2 * memory->max_packets));
        if (seen == position)
            return position;
        position = seen;
    }
}

static uint reserve_for_work_group(pipe_memory memory, uint count, bool is_reading)
{
    return share_in_work_group(get_local_linear_id() == 0 ? reserve(memory, count, is_reading) : 0, 0, 0, 0);
}

static uint reserve_for_sub_group(pipe_memory memory, uint count, bool is_reading)
{
    return shuffle_word(get_sub_group_local_id() == 0 ? reserve(memory, count, is_reading) : 0, 0);
}

// A packet has any type, so these may alias it.
typedef uint __attribute__((may_alias)) any_uint;
typedef ulong __attribute__((may_alias)) any_ulong;

#define MOVE_IN(unit)                                           \
    for (uint at = 0; at < size / sizeof(unit); at++) {         \
        if (is_reading)                                         \
            ((unit *)packet)[at] = ((global unit *)stored)[at]; \
        else                                                    \
            ((global unit *)stored)[at] = ((unit *)packet)[at]; \
    }

static int transfer(pipe_memory memory, uint position, uint index, void *packet, uint size, uint alignment,
                    bool is_reading)
{
    if (position == NO_POSITION)
        return -1;
    uint slot = wrap(wrap(position, memory->max_packets) + index, memory->max_packets);
    global uchar *stored = memory->packets + (ulong)slot * memory->packet_size;
    if (alignment >= sizeof(ulong))
        MOVE_IN(any_ulong)
    else if (alignment >= sizeof(uint))
        MOVE_IN(any_uint)
    else
        MOVE_IN(uchar)
    return 0;
}

#define RESERVATIONS(prefix, direction, reserver, is_reading)                                                 \
    reservation prefix##reserve_##direction##_pipe(pipe_memory memory, uint count, uint size, uint alignment) \
    {                                                                                                         \
        return as_reservation(reserver(memory, count, is_reading));                                           \
    }                                                                                                         \
    void prefix##commit_##direction##_pipe(pipe_memory memory, reservation id, uint size, uint alignment) {}

#define PIPE_END(direction, access, is_reading)                                                          \
    RESERVATIONS(__, direction, reserve, is_reading)                                                     \
    RESERVATIONS(__work_group_, direction, reserve_for_work_group, is_reading)                           \
    RESERVATIONS(__sub_group_, direction, reserve_for_sub_group, is_reading)                             \
    int __##direction##_pipe_2(pipe_memory memory, void *packet, uint size, uint alignment)              \
    {                                                                                                    \
        return transfer(memory, reserve(memory, 1, is_reading), 0, packet, size, alignment, is_reading); \
    }                                                                                                    \
    int __##direction##_pipe_4(pipe_memory memory, reservation id, uint index, void *packet, uint size,  \
                               uint alignment)                                                           \
    {                                                                                                    \
        return transfer(memory, position_of(id), index, packet, size, alignment, is_reading);            \
    }                                                                                                    \
    uint __get_pipe_num_packets_##access(pipe_memory memory, uint size, uint alignment)                  \
    {                                                                                                    \
        return packets_between(memory, memory->read_position, memory->write_position);                   \
    }                                                                                                    \
    uint __get_pipe_max_packets_##access(pipe_memory memory, uint size, uint alignment) { return memory->max_packets; }

PIPE_END(read, ro, true)
PIPE_END(write, wo, false)
