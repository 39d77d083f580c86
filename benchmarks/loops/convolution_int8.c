/* A 3x3 convolution layer of a quantised network, with channels last, and its activation. */
#include <stdint.h>
#include <stdio.h>

#define SIDE 5
#define INPUTS 16
#define OUTPUTS 4
#define RESULTS ((SIDE - 2) * (SIDE - 2) * OUTPUTS)

void kernel(const int8_t *in, const int8_t *weights, const int32_t *bias, int8_t *out, int side,
            int inputs, int outputs)
{
    for (int y = 0; y < side - 2; y++)
        for (int x = 0; x < side - 2; x++)
            for (int o = 0; o < outputs; o++) {
                int32_t acc = bias[o];
                for (int ky = 0; ky < 3; ky++)
                    for (int kx = 0; kx < 3; kx++) {
                        const int8_t *pixel = in + ((y + ky) * side + x + kx) * inputs;
                        const int8_t *filter = weights + ((o * 3 + ky) * 3 + kx) * inputs;
                        for (int c = 0; c < inputs; c++)
                            acc += pixel[c] * filter[c];
                    }
                acc >>= 10;
                *out++ = acc < 0 ? 0 : acc > 127 ? 127 : acc;
            }
}

static uint32_t next_random(void)
{
    static uint32_t state = 88475;
    state ^= state << 13;
    state ^= state >> 17;
    state ^= state << 5;
    return state;
}

int main(void)
{
    static int8_t in[SIDE * SIDE * INPUTS], weights[OUTPUTS * 9 * INPUTS], out[RESULTS];
    static int32_t bias[OUTPUTS];
    for (unsigned i = 0; i < sizeof in; i++)
        in[i] = (int8_t)next_random();
    for (unsigned i = 0; i < sizeof weights; i++)
        weights[i] = (int8_t)next_random();
    for (int i = 0; i < OUTPUTS; i++)
        bias[i] = (int16_t)next_random();
    kernel(in, weights, bias, out, SIDE, INPUTS, OUTPUTS);
    uint32_t sum = 0;
    for (int i = 0; i < RESULTS; i++)
        sum = sum * 31 + (uint8_t)out[i];
    printf("%08x\n", (unsigned)sum);
    return 0;
}
