/* What every program is linked with besides the C library. All are weak, so that a program may
   bring its own. */

/* A cleanup under -fexceptions names these, although nothing in C can throw. */
__attribute__((weak)) void _Unwind_Resume(void *exception) { __builtin_trap(); }
__attribute__((weak)) int __gcc_personality_v0(void) { __builtin_trap(); }

/* The library's own memory functions move single bytes, which would slow every baseline. */
typedef __SIZE_TYPE__ size_t;
typedef size_t __attribute__((may_alias)) word;
typedef unsigned char byte;

#define WORD ((int)sizeof(word))
#define IS_ALIGNED(pointer) ((size_t)(pointer) % WORD == 0)

/* Each word is read before it is written, so `to` may overlap the start of `from`. */
static inline __attribute__((always_inline)) void *copy_up(void *to, const void *from, size_t size)
{
    byte *out = to, *end = out + size;
    const byte *in = from;
    if (IS_ALIGNED((size_t)out ^ (size_t)in)) {
        while (!IS_ALIGNED(out) && out != end)
            *out++ = *in++;
        for (; end - out >= 8 * WORD; out += 8 * WORD, in += 8 * WORD)
#pragma unroll
            for (int i = 0; i < 8; i++)
                ((word *)out)[i] = ((const word *)in)[i];
        for (; end - out >= WORD; out += WORD, in += WORD)
            *(word *)out = *(const word *)in;
    }
    for (; end - out >= 8; out += 8, in += 8)
#pragma unroll
        for (int i = 0; i < 8; i++)
            out[i] = in[i];
    while (out != end)
        *out++ = *in++;
    return to;
}

__attribute__((weak)) void *memcpy(void *restrict to, const void *restrict from, size_t size)
{
    return copy_up(to, from, size);
}

__attribute__((weak)) void *memmove(void *to, const void *from, size_t size)
{
    if ((size_t)to - (size_t)from >= size)
        return copy_up(to, from, size);
    byte *start = to, *out = start + size;
    const byte *in = (const byte *)from + size;
    if (IS_ALIGNED((size_t)out ^ (size_t)in)) {
        while (!IS_ALIGNED(out) && out != start)
            *--out = *--in;
        while (out - start >= WORD)
            *(word *)(out -= WORD) = *(const word *)(in -= WORD);
    }
    while (out - start >= 8)
#pragma unroll
        for (int i = 0; i < 8; i++)
            *--out = *--in;
    while (out != start)
        *--out = *--in;
    return to;
}

__attribute__((weak)) void *memset(void *to, int value, size_t size)
{
    byte *out = to, *end = out + size;
    word pattern = (byte)value * ((word)-1 / 255);
    while (!IS_ALIGNED(out) && out != end)
        *out++ = value;
    for (; end - out >= 8 * WORD; out += 8 * WORD)
#pragma unroll
        for (int i = 0; i < 8; i++)
            ((word *)out)[i] = pattern;
    for (; end - out >= WORD; out += WORD)
        *(word *)out = pattern;
    while (out != end)
        *out++ = value;
    return to;
}

/* Without M, the library's products and quotients take up to 1.7 times as long as libgcc's. */
#if defined __riscv && !defined __riscv_mul
typedef unsigned long long wide;

#define DEFINE_PRODUCT(name, type, multiplier_type) \
    static inline __attribute__((always_inline)) type name(type a, multiplier_type b) \
    { \
        type sum = 0; \
        for (; b; b >>= 4) \
            _Pragma("unroll") for (int bit = 0; bit < 4; bit++, a <<= 1) \
                if (b >> bit & 1) \
                    sum += a; \
        return sum; \
    }
DEFINE_PRODUCT(word_product, size_t, size_t)
DEFINE_PRODUCT(wide_product, wide, size_t)

#define DEFINE_DIVISION(name, type) \
    static inline __attribute__((always_inline)) type name(type rest, type divisor, int wants_rest) \
    { \
        type quotient = 0; \
        int steps = 1; \
        if (!divisor) \
            return wants_rest ? rest : ~quotient; \
        for (; divisor <= rest >> 4; steps += 4) \
            divisor <<= 4; \
        for (; divisor <= rest >> 1; steps++) \
            divisor <<= 1; \
        for (; steps; steps--, divisor >>= 1) { \
            quotient <<= 1; \
            if (rest >= divisor) \
                rest -= divisor, quotient++; \
        } \
        return wants_rest ? rest : quotient; \
    }
DEFINE_DIVISION(word_division, size_t)
DEFINE_DIVISION(long_division, wide)

static inline __attribute__((always_inline)) wide wide_division(wide a, wide b, int wants_rest)
{
    return (size_t)(a | b) == (a | b) ? word_division(a, b, wants_rest) : long_division(a, b, wants_rest);
}

#define MAGNITUDE(type, value) ((value) < 0 ? -(unsigned type)(value) : (unsigned type)(value))
#define DEFINE_QUOTIENTS(mode, type, division) \
    __attribute__((weak)) unsigned type __udiv##mode##3(unsigned type a, unsigned type b) { return division(a, b, 0); } \
    __attribute__((weak)) unsigned type __umod##mode##3(unsigned type a, unsigned type b) { return division(a, b, 1); } \
    __attribute__((weak)) type __div##mode##3(type a, type b) \
    { \
        unsigned type quotient = division(MAGNITUDE(type, a), MAGNITUDE(type, b), 0); \
        return (a ^ b) < 0 ? -quotient : quotient; \
    } \
    __attribute__((weak)) type __mod##mode##3(type a, type b) \
    { \
        unsigned type rest = division(MAGNITUDE(type, a), MAGNITUDE(type, b), 1); \
        return a < 0 ? -rest : rest; \
    }
DEFINE_QUOTIENTS(di, long long, wide_division)

#if __riscv_xlen == 32
DEFINE_QUOTIENTS(si, int, word_division)

__attribute__((weak)) unsigned __mulsi3(unsigned a, unsigned b)
{
    return a < b ? word_product(b, a) : word_product(a, b);
}
#endif

__attribute__((weak)) wide __muldi3(wide a, wide b)
{
    wide small = a < b ? a : b, large = a ^ b ^ small, product = wide_product(large, small);
    return WORD == 8 ? product : product + ((wide)word_product(large, small >> 32) << 32);
}
#endif
