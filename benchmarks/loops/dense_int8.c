/* A fully connected layer of a quantised network, whose inputs have a zero point. */
#include <stdint.h>
#include <stdio.h>

#define INPUTS 98
#define OUTPUTS 20

void kernel(const uint8_t *in, int zero, const int8_t *weights, int32_t *out, int inputs,
            int outputs)
{
    for (int o = 0; o < outputs; o++) {
        int32_t acc = 0;
        for (int i = 0; i < inputs; i++)
            acc += (in[i] - zero) * weights[o * inputs + i];
        out[o] = acc > 0 ? acc : 0;
    }
}

static uint32_t next_random(void)
{
    static uint32_t state = 96394;
    state ^= state << 13;
    state ^= state >> 17;
    state ^= state << 5;
    return state;
}

int main(void)
{
    static uint8_t in[INPUTS];
    static int8_t weights[OUTPUTS * INPUTS];
    static int32_t out[OUTPUTS];
    for (int i = 0; i < INPUTS; i++)
        in[i] = (uint8_t)next_random();
    for (int i = 0; i < OUTPUTS * INPUTS; i++)
        weights[i] = (int8_t)next_random();
    kernel(in, 121, weights, out, INPUTS, OUTPUTS);
    uint32_t sum = 0;
    for (int i = 0; i < OUTPUTS; i++)
        sum = sum * 31 + (uint32_t)out[i];
    printf("%08x\n", (unsigned)sum);
    return 0;
}
