/* Cross-correlation of two Q15 signals over a range of lags. */
#include <stdint.h>
#include <stdio.h>

#define N 120
#define LAGS 16

void kernel(const int16_t *x, const int16_t *y, int32_t *r, int n, int lags)
{
    for (int lag = 0; lag < lags; lag++) {
        int64_t acc = 0;
        for (int i = 0; i < n - lag; i++)
            acc += x[i] * y[i + lag];
        r[lag] = (int32_t)(acc >> 15);
    }
}

static uint32_t next_random(void)
{
    static uint32_t state = 40961;
    state ^= state << 13;
    state ^= state >> 17;
    state ^= state << 5;
    return state;
}

int main(void)
{
    static int16_t x[N], y[N];
    static int32_t r[LAGS];
    for (int i = 0; i < N; i++) {
        x[i] = (int16_t)next_random();
        y[i] = (int16_t)next_random();
    }
    kernel(x, y, r, N, LAGS);
    uint32_t sum = 0;
    for (int i = 0; i < LAGS; i++)
        sum = sum * 31 + (uint32_t)r[i];
    printf("%08x\n", (unsigned)sum);
    return 0;
}
