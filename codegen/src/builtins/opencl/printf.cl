// What the records that printf.rs writes need beyond plain stores.

#include "common.h"

// As abi::PrintfHeader.
struct printf_header {
    volatile uint used;
    uint capacity;
    uint records[];
};

// As abi::PrintfHost.
struct printf_host {
    ulong reserve;
    ulong print;
};

#define FOLLOWS_HOST 1

// Defined by the resolver.
global struct printf_header *PURE printf_buffer(void);
int PURE can_call_host(void);
ulong OVERLOAD call_host(ulong function, ulong argument);

HELPER bool has_host(void) { return can_call_host() && printf_buffer()->capacity & FOLLOWS_HOST; }
HELPER global struct printf_host *host(void) { return (global struct printf_host *)printf_buffer() - 1; }

// Starts a record of `size` bytes and returns where its items go, or null if there is no room.
global void *OVERLOAD reserve_record(uint size)
{
    if (has_host())
        return (global void *)call_host(host()->reserve, size);
    global struct printf_header *buffer = printf_buffer();
    // Without this test, a kernel that prints for long enough would wrap the count around.
    if (buffer->used > buffer->capacity)
        return NULL_IN(global);
    uint start = atomic_add(&buffer->used, size);
    if (start >= buffer->capacity)
        return NULL_IN(global);
    bool fits = size <= buffer->capacity - start;
    buffer->records[start / 4] = fits ? size : 0;
    return fits ? &buffer->records[start / 4 + 1] : NULL_IN(global);
}

// Ends the record whose items are at the address `items`, and returns the result of printf.
int OVERLOAD finish_record(ulong items)
{
    return has_host() ? call_host(host()->print, items) : 0;
}

HELPER bool is_length_modifier(char c) { return c == 'h' | c == 'l' | c == 'v' | c == 'z' | c == 't' | c == 'j'; }

// The most characters that `format` prints from its `argument`th argument, counted from 1: none, unless that has a %s.
// With a precision, the text need not end in a NUL. `previous` is the argument before it, for %.*s.
HELPER uint text_limit(const char *format, uint argument, int previous)
{
    bool is_in_conversion = false;
    uint limit = UINT_MAX;
    for (uint index = 0; format[index]; index++) {
        char next = format[index];
        bool is_letter = (next | ' ') >= 'a' & (next | ' ') <= 'z';
        if (next == '%') {
            is_in_conversion = !is_in_conversion;
            limit = UINT_MAX;
        } else if (next == '.') {
            limit = 0;
        } else if (next >= '0' & next <= '9' & limit != UINT_MAX) {
            limit = limit * 10 + (next - '0');
        } else if (is_in_conversion & next == '*') {
            argument--;
            limit = limit == 0 ? previous : limit;
        } else if (is_in_conversion & is_letter & !is_length_modifier(next)) {
            if (--argument == 0)
                return next == 's' ? limit : 0;
            is_in_conversion = false;
        }
    }
    return 0;
}

// The length of the text to record for the pointer `text`, whose value is `address`. Argument 0 is the format itself.
uint OVERLOAD printed_length(const char *format, uint argument, uint previous, const char *text, ulong address)
{
    uint length = 0, limit = argument == 0 ? UINT_MAX : address == 0 ? 0 : text_limit(format, argument, previous);
    while (length < limit && text[length])
        length++;
    return length;
}

void OVERLOAD copy_text(global char *to, const char *text, uint length)
{
    for (uint index = 0; index < length; index++)
        to[index] = text[index];
}
