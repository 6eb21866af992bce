// A text scanner: a state machine over bytes, with a private string that is printed and then read back.
//! may-skip llvm-spirv ocloc
//! global 45
//! arg values: int[45] = (i - 20) * (i - 20) * (i - 20) * 1237
//! arg parsed: int[45]
//! expect parsed = i % 3 ? values[i] : abs(values[i])
constant char DIGITS[] = "0123456789abcdef";

static void print(char *text, int value, bool as_hex) {
    int length = 0, radix = as_hex ? 16 : 10;
    text[length++] = as_hex ? '$' : value < 0 ? '-' : ' ';
    char reversed[10];
    int count = 0;
    for (uint rest = abs(value); rest || !count; rest /= radix)
        reversed[count++] = DIGITS[rest % radix];
    while (count--)
        text[length++] = reversed[count];
}

kernel void test(global const int *values, global int *parsed) {
    char text[13] = {0};
    print(text, values[get_global_id(0)], get_global_id(0) % 3 == 0);
    int sign = 1, radix = 10, number = 0;
    for (char *next = text; *next; next++) {
        switch (*next) {
        case ' ': continue;
        case '-': sign = -1; break;
        case '$': radix = 16; break;
        default: number = number * radix + (*next > '9' ? *next - 'a' + 10 : *next - '0');
        }
    }
    parsed[get_global_id(0)] = sign * number;
}
