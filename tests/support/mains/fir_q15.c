/* A 32-tap filter over one block. The test computes the same with Python's integers. */
#include <stdio.h>

#include "dsp/filtering_functions.h"

enum { TAPS = 32, BLOCK = 128 };

static q15_t taps[TAPS], state[TAPS + BLOCK], input[BLOCK], output[BLOCK];

int main(void)
{
    arm_fir_instance_q15 filter;
    for (int i = 0; i < TAPS; i++)
        taps[i] = i * i * 37 % 8000 - 3000;
    for (int i = 0; i < BLOCK; i++)
        input[i] = i * i * 911 % 60000 - 30000;
    arm_fir_init_q15(&filter, TAPS, taps, state, BLOCK);
    arm_fir_q15(&filter, input, output, BLOCK);
    for (int i = 0; i < BLOCK; i++)
        printf("%d\n", output[i]);
    return 0;
}
