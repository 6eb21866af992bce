// What the records that printf.rs writes need beyond plain stores.
// Text is read as volatile, or LLVM would turn these loops into calls to the C library.

#include "common.h"

// As abi::PrintfHeader.
struct printf_header {
    volatile uint used;
    uint capacity;
    uint records[];
};

global struct printf_header *PURE printf_buffer(void);

// Starts a record of `size` bytes and returns where its items go, or null if the buffer is full.
global void *OVERLOAD reserve_record(uint size)
{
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

// Whether the conversion of the format's `argument`th argument, from 1, is %s.
HELPER bool is_printed_as_text(volatile constant char *format, uint argument)
{
    bool is_in_conversion = false;
    for (char next; (next = *format++);) {
        bool is_letter = (next | ' ') >= 'a' & (next | ' ') <= 'z';
        if (next == '%') {
            is_in_conversion = !is_in_conversion;
        } else if (is_in_conversion & next == '*') {
            argument--;
        } else if (is_in_conversion & is_letter & next != 'h' & next != 'l' & next != 'v' & next != 'z') {
            if (--argument == 0)
                return next == 's';
            is_in_conversion = false;
        }
    }
    return false;
}

// The length of the text to record for a pointer argument. Argument 0 is the format itself.
uint OVERLOAD printed_length(constant char *format, uint argument, volatile constant char *text)
{
    uint length = 0;
    if (argument == 0 || ((ulong)text != 0 && is_printed_as_text(format, argument)))
        while (text[length])
            length++;
    return length;
}

void OVERLOAD copy_text(global char *to, volatile constant char *text, uint length)
{
    for (uint index = 0; index < length; index++)
        to[index] = text[index];
}
