// Three bytes to four letters.
uchar letter(uint six)
{
    return six < 26 ? 'A' + six : six < 52 ? 'a' + six - 26 : six < 62 ? '0' + six - 52 : six == 62 ? '+' : '/';
}

__kernel void base64(__global uchar *text, __global const uchar *bytes)
{
    size_t i = get_global_id(0);
    uint bits = bytes[3 * i] << 16 | bytes[3 * i + 1] << 8 | bytes[3 * i + 2];
    for (int place = 0; place < 4; place++)
        text[4 * i + place] = letter(bits >> (18 - 6 * place) & 63);
}
