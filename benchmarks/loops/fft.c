/* Radix-2 FFT in Q15, in place, on input in bit-reversed order. Each stage halves its results. */
#include <stdint.h>
#include <stdio.h>

#define N 128

typedef struct {
    int16_t re, im;
} complex16;

void kernel(complex16 *x, const complex16 *twiddles, int n)
{
    for (int half = 1; half < n; half *= 2) {
        int step = n / (2 * half);
        for (int k = 0; k < half; k++) {
            complex16 w = twiddles[k * step];
            for (int i = k; i < n; i += 2 * half) {
                complex16 a = x[i], b = x[i + half];
                int32_t re = (b.re * w.re - b.im * w.im) >> 15;
                int32_t im = (b.re * w.im + b.im * w.re) >> 15;
                x[i].re = (a.re + re) >> 1;
                x[i].im = (a.im + im) >> 1;
                x[i + half].re = (a.re - re) >> 1;
                x[i + half].im = (a.im - im) >> 1;
            }
        }
    }
}

static uint32_t next_random(void)
{
    static uint32_t state = 56799;
    state ^= state << 13;
    state ^= state >> 17;
    state ^= state << 5;
    return state;
}

int main(void)
{
    static complex16 x[N], twiddles[N / 2];
    int32_t re = 32767, im = 0;
    for (int i = 0; i < N / 2; i++) {
        twiddles[i] = (complex16){re, im};
        int32_t turned = (re * 32729 + im * 1608) >> 15;
        im = (im * 32729 - re * 1608) >> 15;
        re = turned;
    }
    for (int i = 0; i < N; i++) {
        x[i].re = (int16_t)next_random() / 2;
        x[i].im = (int16_t)next_random() / 2;
    }
    kernel(x, twiddles, N);
    uint32_t sum = 0;
    for (int i = 0; i < N; i++)
        sum = sum * 31 + (uint16_t)x[i].re + 7 * (uint16_t)x[i].im;
    printf("%08x\n", (unsigned)sum);
    return 0;
}
