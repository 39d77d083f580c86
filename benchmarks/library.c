/* Kernels that spend their time in the library. Compile with -DKERNEL=NAME. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define N 96
#define MEASURED __attribute__((noinline)) void

float samples[N], taps[16], floats[N];
double left[8][8], right[8][8], product[8][8];
uint64_t dividends[N], divisors[N], quotients[N];
int numbers[N], results[N];
char words[N][64], digits[N][8], lines[N][32];

MEASURED filter(void)
{
    for (int i = 0; i < N - 16; i++) {
        float sum = 0;
        for (int k = 0; k < 16; k++)
            sum += samples[i + k] * taps[k];
        floats[i] = sum;
    }
}

MEASURED matrices(void)
{
    for (int i = 0; i < 8; i++)
        for (int j = 0; j < 8; j++) {
            double sum = 0;
            for (int k = 0; k < 8; k++)
                sum += left[i][k] * right[k][j];
            product[i][j] = sum;
        }
}

MEASURED roots(void)
{
    for (int i = 1; i < N; i++)
        floats[i] = sqrtf(fabsf(samples[i] / samples[i - 1]));
}

MEASURED waves(void)
{
    for (int i = 0; i < N; i++)
        floats[i] = sinf(samples[i]) * expf(samples[i] * -0.1f);
}

MEASURED division(void)
{
    for (int i = 0; i < N; i++)
        quotients[i] = dividends[i] / divisors[i] + dividends[i] % 1000000007;
}

MEASURED strings(void)
{
    for (int i = 1; i < N; i++)
        results[i] = strlen(words[i]) + (strcmp(words[i], words[i - 1]) > 0) + !strchr(words[i], 'z')
                     + !memchr(words[i], 'q', 20) + (memcmp(words[i], words[i - 1], 18) > 0);
}

MEASURED parsing(void)
{
    for (int i = 0; i < N; i++)
        results[i] = strtol(digits[i], 0, 10);
}

static int ascending(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

MEASURED sorting(void) { qsort(numbers, N, sizeof *numbers, ascending); }

MEASURED printing(void)
{
    for (int i = 0; i < N; i++)
        snprintf(lines[i], sizeof lines[i], "%d %s %x", numbers[i], digits[i], i);
}

static uint32_t next(void)
{
    static uint32_t state = 1;
    state ^= state << 13, state ^= state >> 17;
    return state ^= state << 5;
}

int main(void)
{
    for (int i = 0; i < N; i++) {
        samples[i] = (int)next() / 2e8f, taps[i % 16] = (int)next() / 9e9f;
        left[i / 8 % 8][i % 8] = (int)next() / 2.1e8, right[i / 8 % 8][i % 8] = (int)next() / 3.1e8;
        dividends[i] = (uint64_t)next() << 32, dividends[i] |= next();
        divisors[i] = dividends[i] * 7 >> (next() % 50 + 1) | 1;
        numbers[i] = (int)next() >> 10;
        for (int at = 0, length = 20 + next() % 40; at < length; at++)
            words[i][at] = 'a' + (at < 12 ? at : next() % 26);
        for (int at = 0; at < 6; at++)
            digits[i][at] = '1' + next() % 9;
    }
    KERNEL();
    return 0;
}
