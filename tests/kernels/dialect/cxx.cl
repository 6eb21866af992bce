// C++ for OpenCL: templates, classes, references, lambdas, and an overload beside the built-in ones.
//! options -cl-std=CLC++2021
//! may-skip clang llvm-spirv ocloc
//! global 8
//! arg out: int[16]
//! expect out = i + 3, max(i / 2, 4)
template <class T> struct Sum {
    T total = 0;
    void add(const T &term) { total += term; }
};

template <class T> Sum<T> max(Sum<T> a, Sum<T> b) { return {max(a.total, b.total)}; }

kernel void test(global int *out) {
    int me = get_global_id(0);
    Sum<int> sum;
    auto twice = [&](int term) { sum.add(term), sum.add(term); };
    twice(me);
    out[2 * me] = sum.total + 3;
    out[2 * me + 1] = max(max(Sum<int>{me}, Sum<int>{2}).total, 4);
}
