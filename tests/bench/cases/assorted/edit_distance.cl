// The edit distance from each word of a list to one query, by dynamic programming in a private row.
#define LENGTH 24

__kernel void edit_distance(__global int *distances, __global const uchar *words, __constant uchar *query, int query_length)
{
    int word = get_global_id(0), row[LENGTH + 1];
    for (int j = 0; j <= LENGTH; j++)
        row[j] = j;
    for (int i = 1; i <= query_length; i++) {
        int diagonal = row[0];
        row[0] = i;
        for (int j = 1; j <= LENGTH; j++) {
            int best = min(min(row[j], row[j - 1]) + 1, diagonal + (words[word * LENGTH + j - 1] != query[i - 1]));
            diagonal = row[j];
            row[j] = best;
        }
    }
    distances[word] = row[LENGTH];
}
