/* Loops over registers, each with a fixed number of iterations. */
#include <stdint.h>

uint32_t isqrt(uint32_t x)
{
    uint32_t root = 0;
    for (uint32_t bit = 1u << 30; bit; bit >>= 2) {
        if (x >= root + bit) {
            x -= root + bit;
            root = (root >> 1) + bit;
        } else {
            root >>= 1;
        }
    }
    return root;
}

uint64_t carryless_product(uint32_t a, uint32_t b)
{
    uint64_t product = 0;
    for (int bit = 0; bit < 32; bit++)
        if (b >> bit & 1)
            product ^= (uint64_t)a << bit;
    return product;
}

/* Both the angle and the result are in units of 2^-16. */
int32_t sine(int32_t angle)
{
    static const int32_t arctangents[16] = {51472, 30386, 16055, 8150, 4091, 2047, 1024, 512,
                                            256,   128,   64,    32,   16,   8,    4,    2};
    int32_t x = 39797, y = 0;
    for (int i = 0; i < 16; i++) {
        int32_t dx = y >> i, dy = x >> i;
        if (angle >= 0)
            x -= dx, y += dy, angle -= arctangents[i];
        else
            x += dx, y -= dy, angle += arctangents[i];
    }
    return y;
}

uint64_t xtea(uint32_t left, uint32_t right)
{
    static const uint32_t key[4] = {0x12345678, 0x9abcdef0, 0x0fedcba9, 0x87654321};
    uint32_t sum = 0;
    for (int round = 0; round < 32; round++) {
        left += ((right << 4 ^ right >> 5) + right) ^ (sum + key[sum & 3]);
        sum += 0x9e3779b9;
        right += ((left << 4 ^ left >> 5) + left) ^ (sum + key[sum >> 11 & 3]);
    }
    return (uint64_t)left << 32 | right;
}
