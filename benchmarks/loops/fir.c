/* FIR filter in Q15 with any number of taps. */
#include <stdint.h>
#include <stdio.h>

#define TAPS 31
#define N 64

void kernel(const int16_t *x, const int16_t *taps, int16_t *y, int n, int count)
{
    for (int i = 0; i < n; i++) {
        int32_t acc = 0;
        for (int k = 0; k < count; k++)
            acc += taps[k] * x[i + count - 1 - k];
        acc >>= 15;
        y[i] = acc > 32767 ? 32767 : acc < -32768 ? -32768 : acc;
    }
}

static uint32_t next_random(void)
{
    static uint32_t state = 48880;
    state ^= state << 13;
    state ^= state >> 17;
    state ^= state << 5;
    return state;
}

int main(void)
{
    static int16_t x[N + TAPS - 1], taps[TAPS], y[N];
    for (int i = 0; i < TAPS; i++)
        taps[i] = (int16_t)(next_random() % 4096) - 2048;
    for (int i = 0; i < N + TAPS - 1; i++)
        x[i] = (int16_t)next_random();
    kernel(x, taps, y, N, TAPS);
    uint32_t sum = 0;
    for (int i = 0; i < N; i++)
        sum = sum * 31 + (uint16_t)y[i];
    printf("%08x\n", (unsigned)sum);
    return 0;
}
