"""C programs that tests of several stages analyse."""

from autoise import Options

MIX = """
#include <stdint.h>
static uint32_t mix(uint32_t h, uint32_t x) { h ^= x; return (h << 5 | h >> 27) * 5 + 0x9e37; }
uint32_t kernel(const uint32_t *data, int n) {
    uint32_t h = 1;
    for (int i = 0; i < n; i++) h = mix(h, data[i]);
    return h;
}
"""
MAIN = """
#include <stdint.h>
#include <stdio.h>
uint32_t kernel(const uint32_t *data, int n);
uint32_t data[200];
int main(void) {
    for (int i = 0; i < 200; i++) data[i] = i * 2654435761u;
    printf("%08x\\n", kernel(data, 200));
    return 0;
}
"""
KERNEL = Options(function="kernel")

EVERYTHING = r"""
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
struct padded { char tag; uint32_t value; } last;
static jmp_buf escape;
volatile uint32_t ticks;
_Thread_local uint32_t local = 3;
uint32_t (*chosen)(uint32_t);
const char *label;
void *on_heap, *on_stack;
static uint32_t scramble(uint32_t x) { x ^= x << 13; x ^= x >> 17; return x ^ x << 5; }
static uint32_t fold(uint32_t x) { return (x >> 16 ^ x) * 0x45d9f3b; }
static uint32_t tree(int depth, uint32_t x) {
    return depth ? tree(depth - 1, scramble(x)) + (tree(depth - 1, ~x) >> 3) : fold(x);
}
static uint32_t sum(int count, ...) {
    va_list rest; va_start(rest, count); uint32_t total = 0;
    while (count--) total = total * 31 + va_arg(rest, uint32_t);
    va_end(rest); return total;
}
static int order(const void *a, const void *b) {
    uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b; return (x > y) - (x < y);
}
static uint32_t interpret(uint32_t x) {
    static void *const steps[] = {&&twist, &&done};
twist: x = scramble(x); goto *steps[x & 1];
done: return x;
}
int main(void) {
    uint32_t *words = on_heap = malloc(64 * sizeof *words), x = 1;
    on_stack = &x;
    for (int i = 0; i < 3000; i++) {
        chosen = i & 1 ? scramble : fold;
        switch (x >> 4 & 7) {
        case 0: x = chosen(x) + local++; label = "zero"; break;
        case 1: x += tree(3, x); label = "one"; break;
        case 2: x ^= sum(3, x, x >> 1, ticks++); break;
        case 5: x = interpret(x | 1); /* falls through */
        default: __asm__ volatile("" : "+r"(x) :: "memory"); x = scramble(x) + i;
        }
        words[i % 64] = x;
    }
    struct padded copy; copy.tag = 1; copy.value = x; memcpy(&last, &copy, sizeof last);
    qsort(words, 64, sizeof *words, order);
    if (!setjmp(escape)) longjmp(escape, 1);
    printf("%08x %u %.5f %s\n", words[7], ticks, sqrt(x) + sin(x % 9), label);
    return 42;
}
"""
