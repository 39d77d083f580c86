/* One iteration has three copies of the helper, as an unrolled loop would. */
#include <stdint.h>
#include <stdio.h>

static int8_t image[32 * 32], pooled[16 * 16];

static int8_t larger(int8_t a, int8_t b) { return a > b ? a : b; }

void kernel(int8_t *out, const int8_t *in, int width, int height)
{
    for (int y = 0; y < height / 2; y++)
        for (int x = 0; x < width / 2; x++) {
            const int8_t *at = in + 2 * y * width + 2 * x;
            out[y * (width / 2) + x] = larger(larger(at[0], at[1]), larger(at[width], at[width + 1]));
        }
}

int main(void)
{
    uint32_t seed = 1, sum = 0;
    for (int i = 0; i < 32 * 32; i++)
        image[i] = (seed = seed * 1664525 + 1013904223) >> 24;
    kernel(pooled, image, 32, 32);
    for (int i = 0; i < 16 * 16; i++)
        sum = sum * 31 + pooled[i];
    printf("%u\n", (unsigned)sum);
}
