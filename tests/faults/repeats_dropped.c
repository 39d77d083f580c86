#include <stdio.h>
static const unsigned tab[16] = {0x91e3, 0x7a0b51, 0x3c, 0xd00f4417, 0x5eed, 0x1234567, 0xabc, 0x80f1e2d3,
                                 0x4b1d, 0xfee1900d, 0x77, 0x2468ace1, 0x13579, 0xc0ffee, 0x6d2b79f5, 0x9e37};
static unsigned state;
static __attribute__((noinline)) unsigned repeat(unsigned n)
{
    unsigned h = 0;
    while (n--) {
        state = 0, h = 1;
        for (int i = 0; i < 1024; i++) {
            state = state * 69069u + 1;
            h = tab[(h ^ state >> 16) & 15] ^ h >> 4;
        }
    }
    return h;
}
unsigned bench(void) { return repeat(170); }
int main(void) { repeat(1); printf("%08x\n", bench()); return 0; }
