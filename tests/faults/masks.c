/* The usual ways to compute on secrets without a branch. The argument is the secret. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef uint8_t u8;
typedef uint32_t u32;
typedef int32_t s32;
typedef uint64_t u64;
typedef int64_t s64;

u32 a[8], b[8], o[8], T[16][4];

static inline u32 nz(u32 x) { return (x | -x) >> 31; }
static inline u32 eq(u32 x, u32 y) { return nz(x ^ y) ^ 1; }
static inline u32 mux(u32 c, u32 x, u32 y) { return y ^ (-c & (x ^ y)); }
static inline u32 lt(u32 x, u32 y) { return (x ^ ((x ^ y) | ((x - y) ^ y))) >> 31; }

#define IDIOM(name) __attribute__((noinline)) void name(u32 s)

IDIOM(swap)
{
    u32 m = -(s & 1);
    for (int i = 0; i < 8; i++) {
        u32 t = m & (a[i] ^ b[i]);
        a[i] ^= t;
        b[i] ^= t;
    }
}
IDIOM(blend)
{
    u32 m = -(s & 1);
    for (int i = 0; i < 8; i++) o[i] = (a[i] & m) | (b[i] & ~m);
}
IDIOM(table_scan)
{
    for (u32 j = 0; j < 16; j++) {
        u32 m = -(u32)(j == (s & 15));
        for (int i = 0; i < 4; i++) o[i] |= T[j][i] & m;
    }
}
IDIOM(table_mux)
{
    for (u32 j = 0; j < 16; j++)
        for (int i = 0; i < 4; i++) o[i] = mux(eq(j, s & 15), T[j][i], o[i]);
}
IDIOM(minimum)
{
    for (int i = 0; i < 8; i++) {
        s32 x = a[i], y = b[i];
        o[i] = y ^ ((x ^ y) & -(x < y));
    }
}
IDIOM(reduce_signed)
{
    for (int i = 0; i < 8; i++) {
        s32 x = (a[i] & 8191) - 3329;
        x += (x >> 31) & 3329;
        o[i] = x;
    }
}
IDIOM(bit_to_constant)
{
    for (int i = 0; i < 8; i++) {
        int16_t m = -(int16_t)(s >> i & 1);
        o[i] = m & 1665;
    }
}
IDIOM(bit_to_two_constants)
{
    for (int i = 0; i < 8; i++) o[i] = (-(s >> i & 1) & 1665) ^ 0x1234;
}
IDIOM(compare_wide)
{
    u64 x = (u64)a[0] << 32 | a[1], y = (u64)b[0] << 32 | b[1];
    o[0] = x < y;
    o[1] = (s64)x >= (s64)y;
    o[2] = x + y < x;
}
IDIOM(shift_wide)
{
    u64 x = (u64)a[0] << 32 | a[1];
    int n = s & 63;
    u64 y = x << n ^ x >> n ^ (u64)((s64)x >> n);
    o[0] = y;
    o[1] = y >> 32;
}
IDIOM(rotate_wide)
{
    u64 x = (u64)a[0] << 32 | a[1];
    u64 y = x << (s & 63) | x >> (-s & 63);
    o[0] = y;
    o[1] = y >> 32;
}
IDIOM(blend_wide)
{
    u64 x = (u64)a[0] << 32 | a[1], y = (u64)b[0] << 32 | b[1], m = -(u64)(s & 1);
    u64 r = (x & m) | (y & ~m);
    o[0] = r;
    o[1] = r >> 32;
}
IDIOM(absolute_wide)
{
    s64 x = (u64)a[0] << 32 | a[1], m = x >> 63;
    u64 r = (x ^ m) - m;
    o[0] = r;
    o[1] = r >> 32;
}
IDIOM(blend_by_product)
{
    for (int i = 0; i < 8; i++) o[i] = (s & 1) * a[i] + (1 - (s & 1)) * b[i];
}
IDIOM(add_with_carry)
{
    u32 c = 0;
    for (int i = 0; i < 8; i++) {
        u32 t = a[i] + b[i], c1 = t < a[i];
        o[i] = t + c;
        c = c1 | (o[i] < t);
    }
    u32 m = -c;
    for (int i = 0; i < 8; i++) o[i] = (o[i] & ~m) | (a[i] & m);
}
IDIOM(carryless_product)
{
    u32 x = a[0], r = 0;
    for (int i = 0; i < 32; i++) {
        r ^= x & -(s >> i & 1);
        x = x << 1 ^ (0x1b & -(x >> 31));
    }
    o[0] = r;
}
IDIOM(carryless_square)
{
    for (int i = 0; i < 32; i++) o[0] ^= s << i & -(s >> i & 1);
}
IDIOM(clamp)
{
    for (int i = 0; i < 8; i++) {
        s32 v = (int16_t)a[i] >> 6;
        v &= ~(v >> 31);
        v = (v | ((255 - v) >> 31)) & 255;
        o[i] = v;
    }
}
IDIOM(negate)
{
    u32 m = -(s & 1);
    for (int i = 0; i < 8; i++) o[i] = (a[i] ^ m) - m;
}
IDIOM(swap_bytes)
{
    u8 *p = (u8 *)a, *q = (u8 *)b, m = -(s & 1);
    for (u32 i = 0; i < (T[0][0] & 0) + 32; i++) p[i] ^= m & (p[i] ^ q[i]);
}
IDIOM(sort_pairs)
{
    for (int i = 0; i < 8; i++) {
        u32 m = -lt(a[i], b[i]), t = m & (a[i] ^ b[i]);
        a[i] ^= t;
        b[i] ^= t;
    }
}
IDIOM(compare_arrays)
{
    u32 gt = 0, e = 1;
    for (int i = 0; i < 8; i++) {
        gt |= (a[i] > b[i]) & e;
        e &= a[i] == b[i];
    }
    o[0] = gt + gt + e - 1;
}
IDIOM(saturate_wide)
{
    u64 x = (u64)a[0] << 32 | a[1], y = (u64)b[0] << 32 | b[1];
    o[0] = (x > y) - (x < y);
    u64 t = x + y;
    t |= -(u64)(t < x);
    o[1] = t;
    o[2] = t >> 32;
}
IDIOM(blend_pointers)
{
    uintptr_t m = -(uintptr_t)(s & 1);
    u32 *p = (u32 *)(((uintptr_t)a & m) | ((uintptr_t)b & ~m));
    o[0] = p[1];
}
IDIOM(ladder)
{
    u32 k = s;
    for (int j = 0; j < 32; j++) {
        u32 m = -(k >> j & 1);
        for (int i = 0; i < 8; i++) {
            u32 t = m & (a[i] ^ b[i]);
            a[i] ^= t;
            b[i] ^= t;
            a[i] += b[(i + 1) & 7] * 3;
        }
    }
}
IDIOM(subtract_modular)
{
    for (int i = 0; i < 8; i++) {
        u32 x = a[i], d = x - b[i];
        o[i] = d + (b[i] & -(u32)(x < b[i]));
    }
}
IDIOM(subtract_modular_wide)
{
    u64 x = (u64)a[0] << 32 | a[1], y = (u64)b[0] << 32 | b[1], d = x - y;
    d += 0xffffffff00000001ull & -(u64)(x < y);
    o[0] = d;
    o[1] = d >> 32;
}
IDIOM(base64_digit)
{
    for (int i = 0; i < 8; i++) {
        u32 x = a[i] & 63;
        o[i] = x + 'A' + ((25 - x) >> 8 & 6) - ((51 - x) >> 8 & 75) - ((61 - x) >> 8 & 15) +
               ((62 - x) >> 8 & 3);
    }
}
IDIOM(count_by_tests)
{
    for (int i = 0; i < 8; i++) o[i] = 5 + 7 * (a[i] > b[i]) + (!a[i]) * 100;
}

u32 sum;
__attribute__((noinline)) void show(void)
{
    for (int i = 0; i < 8; i++) sum = (sum * 31 + a[i] + 3 * b[i]) ^ o[i];
}

void all(u32 s)
{
    swap(s), show();
    blend(s), show();
    table_scan(s), show();
    table_mux(s), show();
    minimum(s), show();
    reduce_signed(s), show();
    bit_to_constant(s), show();
    bit_to_two_constants(s), show();
    compare_wide(s), show();
    shift_wide(s), show();
    rotate_wide(s), show();
    blend_wide(s), show();
    absolute_wide(s), show();
    blend_by_product(s), show();
    add_with_carry(s), show();
    carryless_product(s), show();
    carryless_square(s), show();
    clamp(s), show();
    negate(s), show();
    swap_bytes(s), show();
    sort_pairs(s), show();
    compare_arrays(s), show();
    saturate_wide(s), show();
    blend_pointers(s), show();
    ladder(s), show();
    subtract_modular(s), show();
    subtract_modular_wide(s), show();
    base64_digit(s), show();
    count_by_tests(s), show();
}

int main(int argc, char **argv)
{
    u32 s = strtoul(argv[1], 0, 0), x = s;
    for (int i = 0; i < 8; i++) a[i] = x = x * 2654435761u, b[i] = x = x * 69069 + (s & 2);
    for (int i = 0; i < 64; i++) T[i / 4][i % 4] = i * s;
    all(s);
    printf("%08x\n", sum);
}
