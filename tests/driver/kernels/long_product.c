/* The set's sums overlap here, and pay only when they are placed together. */
#include <stdint.h>
#include <stdio.h>

static uint32_t factors[32], product[32];

void kernel(uint32_t *out, const uint32_t *a, const uint32_t *b, int words)
{
    for (int i = 0; i < 2 * words; i++)
        out[i] = 0;
    for (int i = 0; i < words; i++) {
        uint32_t carry = 0;
        for (int j = 0; j < words; j++) {
            uint64_t sum = (uint64_t)a[i] * b[j] + out[i + j] + carry;
            out[i + j] = sum;
            carry = sum >> 32;
        }
        out[i + words] = carry;
    }
}

int main(void)
{
    uint32_t seed = 1, sum = 0;
    for (int i = 0; i < 32; i++)
        factors[i] = seed = seed * 1664525 + 1013904223;
    kernel(product, factors, factors + 16, 16);
    for (int i = 0; i < 32; i++)
        sum = sum * 31 + product[i];
    printf("%u\n", (unsigned)sum);
}
