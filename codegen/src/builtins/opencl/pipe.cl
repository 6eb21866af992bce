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
    for (uint position = *end;;) {
        uint available = is_reading ? packets_between(memory, position, memory->write_position)
                                    : memory->max_packets - packets_between(memory, memory->read_position, position);
        if (count > available)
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

static int transfer(pipe_memory memory, uint position, uint index, uchar *packet, uint size, bool is_reading)
{
    if (position == NO_POSITION)
        return -1;
    uint slot = wrap(wrap(position, memory->max_packets) + index, memory->max_packets);
    global uchar *stored = memory->packets + (ulong)slot * memory->packet_size;
    for (uint byte = 0; byte < size; byte++) {
        if (is_reading)
            packet[byte] = stored[byte];
        else
            stored[byte] = packet[byte];
    }
    return 0;
}

#define RESERVATIONS(prefix, direction, reserver, is_reading)                                                 \
    reservation prefix##reserve_##direction##_pipe(pipe_memory memory, uint count, uint size, uint alignment) \
    {                                                                                                         \
        return as_reservation(reserver(memory, count, is_reading));                                           \
    }                                                                                                         \
    void prefix##commit_##direction##_pipe(pipe_memory memory, reservation id, uint size, uint alignment) {}

#define PIPE_END(direction, access, is_reading)                                                         \
    RESERVATIONS(__, direction, reserve, is_reading)                                                    \
    RESERVATIONS(__work_group_, direction, reserve_for_work_group, is_reading)                          \
    RESERVATIONS(__sub_group_, direction, reserve_for_sub_group, is_reading)                            \
    int __##direction##_pipe_2(pipe_memory memory, void *packet, uint size, uint alignment)             \
    {                                                                                                   \
        return transfer(memory, reserve(memory, 1, is_reading), 0, packet, size, is_reading);           \
    }                                                                                                   \
    int __##direction##_pipe_4(pipe_memory memory, reservation id, uint index, void *packet, uint size, \
                               uint alignment)                                                          \
    {                                                                                                   \
        return transfer(memory, position_of(id), index, packet, size, is_reading);                      \
    }                                                                                                   \
    uint __get_pipe_num_packets_##access(pipe_memory memory, uint size, uint alignment)                 \
    {                                                                                                   \
        return packets_between(memory, memory->read_position, memory->write_position);                  \
    }                                                                                                   \
    uint __get_pipe_max_packets_##access(pipe_memory memory, uint size, uint alignment) { return memory->max_packets; }

PIPE_END(read, ro, true)
PIPE_END(write, wo, false)
