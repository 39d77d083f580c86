__attribute__((noinline, optnone)) unsigned keep(unsigned x) { return x * 3 + 1; }
unsigned top(unsigned x) { return keep(x) ^ x >> 3; }
