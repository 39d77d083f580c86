/* Mixes two 16-bit audio channels, each with its own gain, and clips the sum. */
#include <stdint.h>
#include <stdio.h>

#define N 500

void kernel(int16_t *out, const int16_t *a, const int16_t *b, int16_t gain_a, int16_t gain_b, int n)
{
    for (int i = 0; i < n; i++) {
        int32_t sample = (a[i] * gain_a + b[i] * gain_b) >> 14;
        if (sample > INT16_MAX)
            sample = INT16_MAX;
        if (sample < INT16_MIN)
            sample = INT16_MIN;
        out[i] = (int16_t)sample;
    }
}

static uint32_t next_random(void)
{
    static uint32_t state = 64718;
    state ^= state << 13;
    state ^= state >> 17;
    state ^= state << 5;
    return state;
}

int main(void)
{
    static int16_t a[N], b[N], out[N];
    for (int i = 0; i < N; i++) {
        a[i] = (int16_t)next_random();
        b[i] = (int16_t)next_random();
    }
    kernel(out, a, b, 12000, 9000, N);
    uint32_t sum = 0;
    for (int i = 0; i < N; i++)
        sum = sum * 31 + (uint16_t)out[i];
    printf("%08x\n", (unsigned)sum);
    return 0;
}
