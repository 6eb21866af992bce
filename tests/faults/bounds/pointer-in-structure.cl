// A function that is too long to inline gets its array through a structure.
//! global 16
//! local 16
//! arg out: int[16] = 0
//! expect out = 0
typedef struct {
    private int *items;
    int count;
} List;

#define TWICE(steps) steps steps

void append(private List *list, int value)
{
    TWICE(TWICE(TWICE(TWICE(value = value * 13 ^ value >> 3;))))
    list->items[list->count++] = value; // FAULT write out of bounds
}

kernel void test(global int *out)
{
    int i = get_local_id(0);
    int items[4] = {0};
    List list = {items, 0};
    append(&list, 0);
    list.count = i;
    append(&list, 0);
    out[i] = items[i % 4];
}
