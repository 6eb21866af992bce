kernel void say(global int *status) {
    int me = get_global_id(0);
    status[me] = printf("%s %d %.1v2hlf\n", "item", me, (float2)(me, 0.5f));
}
