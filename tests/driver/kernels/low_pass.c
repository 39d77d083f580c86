/* The set matches its lanes as they are, and its scalar loop only in a normal form. */
#include <stdint.h>
#include <stdio.h>

static int16_t samples[1024], smoothed[1024];

void kernel(int16_t *out, const int16_t *in, int count, int16_t gain)
{
    int32_t level = 0;
    for (int i = 0; i < count; i++) {
        level += ((in[i] - level) * gain) >> 15;
        out[i] = level;
    }
}

int main(void)
{
    uint32_t seed = 1, sum = 0;
    for (int i = 0; i < 1024; i++)
        samples[i] = (int32_t)(seed = seed * 1664525 + 1013904223) >> 18;
    kernel(smoothed, samples, 1024, (samples[3] & 0xfff) | 3000);
    for (int i = 0; i < 1024; i++)
        sum = sum * 31 + smoothed[i];
    printf("%u\n", (unsigned)sum);
}
