
// Sub-group functions among four neighbours, whose results do not depend on the size of a sub-group.
// Each `uint` of a board belongs to one work-item, and only the reference uses it.
#ifdef PLAIN
uint from_neighbour(local uint *board, uint me, uint size, uint value, uint other) {
board[me] = value;
barrier(CLK_LOCAL_MEM_FENCE);
value = (me ^ other) < size ? board[me ^ other] : 0;
barrier(CLK_LOCAL_MEM_FENCE);
return value;
}

uint quartet_sum(local uint *board, uint me, uint size, uint value) {
uint sum = 0;
for (uint other = 0; other < 4; other++) sum += from_neighbour(board, me, size, value, other);
return sum;
}

#define FROM_NEIGHBOUR(value, other) from_neighbour(ring, lid, size, value, other)
#define SUM(value) quartet_sum(ring, lid, size, value)
#define VOTES(vote) SUM((vote) ? 1 << lid % 4 : 0)
#else
uint shuffled(uint value, uint other, bool is_there) {
value = sub_group_shuffle_xor(value, other);
return is_there ? value : 0;
}

#define FROM_NEIGHBOUR(value, other) shuffled(value, other, (lid ^ (other)) < size)
#define SUM(value) sub_group_clustered_reduce_add((uint)(value), 4)
#define VOTES(vote) (sub_group_ballot(vote).x >> (get_sub_group_local_id() & ~3) & 15)
#endif
