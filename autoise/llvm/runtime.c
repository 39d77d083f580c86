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
