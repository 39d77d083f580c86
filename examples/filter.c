/* A filter of floats. On a core without floating point, nearly all its time is in soft float. */
#include <stdio.h>

#define TAPS 16
#define LENGTH 64

float samples[LENGTH + TAPS], weights[TAPS], filtered[LENGTH];

void filter(const float *in, float *out, int length)
{
    for (int i = 0; i < length; i++) {
        float sum = 0;
        for (int k = 0; k < TAPS; k++)
            sum += in[i + k] * weights[k];
        out[i] = sum;
    }
}

int main(void)
{
    for (int i = 0; i < LENGTH + TAPS; i++)
        samples[i] = (i * 37 % 23 - 11) * 0.13f;
    for (int k = 0; k < TAPS; k++)
        weights[k] = (k + 1) * (TAPS - k) / 816.0f;
    filter(samples, filtered, LENGTH);
    printf("%f\n", filtered[LENGTH - 1]);
}
