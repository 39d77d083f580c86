/* A toy keyed digest, which is not secure: the long product of message and key, then a mixer. */
#include "digest.h"

static void multiply(uint32_t product[2 * WORDS], const uint32_t *a, const uint32_t *b)
{
    uint64_t sum = 0;
    for (int column = 0; column < 2 * WORDS; column++) {
        uint32_t carries = 0;
        for (int i = 0; i < WORDS; i++)
            if (column - i >= 0 && column - i < WORDS) {
                uint64_t term = (uint64_t)a[i] * b[column - i];
                sum += term;
                carries += sum < term;
            }
        product[column] = (uint32_t)sum;
        sum = sum >> 32 | (uint64_t)carries << 32;
    }
}

static uint32_t rotated(uint32_t x, int by)
{
    return x << by | x >> (32 - by);
}

uint32_t digest(const uint32_t message[WORDS], const uint32_t key[WORDS])
{
    uint32_t product[2 * WORDS], result = 0;
    multiply(product, message, key);
    for (int i = 0; i < WORDS; i++) {
        uint32_t a = product[i], b = product[WORDS + i], c = message[i];
        uint32_t majority = (a & b) | (c & (a | b));
        result += (rotated(a, 5) ^ rotated(b, 11) ^ rotated(c, 23)) ^ majority;
    }
    return result;
}
