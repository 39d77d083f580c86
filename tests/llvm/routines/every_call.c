/* Prints a digest of each kind of operation that becomes a call, on operands that are hard for it. */
#include <math.h>
#include <stdio.h>

#include "operands.h"

#define ROUNDS 150
static uint32_t digests[128], *digest;

#define TAKE(expression) \
    do { \
        __typeof__(expression) value = (expression); \
        uint64_t taken = 0; \
        memcpy(&taken, &value, sizeof value); \
        *digest = (*digest << 5 | *digest >> 27) + (uint32_t)taken + (uint32_t)(taken >> 32), digest++; \
    } while (0)

/* Which of two NaNs a sum gives is left open, so there is at most one. */
#define FLOATS(name, real, fraction_bits, exponent_bits, root) \
    static void name(void) \
    { \
        uint64_t x = hard_float(random_bits(), fraction_bits, exponent_bits); \
        uint64_t y = hard_float(x, fraction_bits, exponent_bits); \
        real a, b; \
        memcpy(&a, &x, sizeof a), memcpy(&b, &y, sizeof b); \
        b = a != a && b != b ? 0 : b; \
        TAKE(a + b); TAKE(a - b); TAKE(a * b); TAKE(a / b); TAKE(root(a)); TAKE(a * 3 + 1); \
        TAKE(a < b); TAKE(a <= b); TAKE(a > b); TAKE(a >= b); TAKE(a == b); TAKE(a != b); \
        TAKE(!(a < b)); TAKE(!(b <= a)); TAKE(isunordered(a, b)); TAKE((float)a); TAKE((double)a); \
        TAKE((real)(int)x); TAKE((real)(unsigned)y); TAKE((real)(int64_t)x); TAKE((real)y); \
        TAKE((real)(signed char)x); TAKE((real)(unsigned short)x); \
        a = a > -120 && a < 120 ? a : 1; \
        TAKE((int)a); TAKE((signed char)a); TAKE((unsigned char)(a + 120)); TAKE((int64_t)(a * 1e9f)); \
        TAKE((unsigned)((a + 120) * 1.7e7f)); \
    }
FLOATS(floats, float, 23, 8, sqrtf)
FLOATS(doubles, double, 52, 11, sqrt)

static void integers(void)
{
    uint64_t a = random_bits(), b = random_bits(), shifts = random_bits();
    a >>= shifts & 63, b = b >> (shifts >> 32 & 63) | 1;
    int64_t c = state & 256 ? -(a >> 1) : a >> 1, d = state & 512 ? -b : b;
    TAKE(a / b); TAKE(b % (a | 2)); TAKE(c / d); TAKE(d % (c | 2)); TAKE(a * d); TAKE(c / 1000);
    TAKE((unsigned)a / (unsigned)b); TAKE((unsigned)b % (unsigned)(a | 2));
    TAKE((int)(c | 1) / (int)d); TAKE((int)d % (int)(c | 2)); TAKE((unsigned)a * (unsigned)d);
}

static char *random_text(char *room)
{
    uint64_t choice = random_bits();
    char *text = room + (choice & 8 ? 0 : choice & 7);
    int length = choice >> 8 & (choice & 16 ? 31 : 3), odd_one = choice >> 16 & 31;
    for (int at = 0; at < length; at++)
        text[at] = at == odd_one ? "b\x80\xff\x01"[choice >> 24 & 3] : 'a' + at % 3;
    text[length] = 0;
    return text;
}

#define PLACE(found) TAKE(({ char *at = (found); at ? at - a : -1; }))

static void strings(void)
{
    static _Alignas(8) char first[48], second[48], copy[96];
    char *a = random_text(first), *b = random_text(second), *rest = 0;
    unsigned size = random_bits() & 31, sought = "abc\x80\xff"[(unsigned)state % 6];
    TAKE(strlen(a)); TAKE(strnlen(a, size)); TAKE(strcmp(a, b)); TAKE(strncmp(a, b, size));
    TAKE(memcmp(a, b, size)); TAKE(!memcmp(b, a, size + 1)); TAKE(strspn(a, b)); TAKE(strcspn(a, b));
    PLACE(memchr(a, sought, size)); PLACE(strchr(a, sought)); PLACE(strpbrk(a, b));
    PLACE(strstr(a, b)); TAKE(stpcpy(copy, a) - copy); TAKE(strlen(strcat(copy, b)));
    TAKE(strcmp(strcpy(copy + (size & 4), b), a));
    PLACE(strtok_r(a, "b", &rest)); PLACE(strtok_r(0, b, &rest)); TAKE(strlen(a));
    memmove(copy + 3, copy, size), memset(copy + 1, sought, size / 4), memcpy(first, copy, size);
    TAKE(first[size / 2]);
}

int main(void)
{
    for (int round = 0; round < ROUNDS; round++)
        digest = digests, integers(), floats(), doubles(), strings();
    for (uint32_t *at = digests; at < digest; at++)
        printf("%d %08x\n", (int)(at - digests), *at);
}
