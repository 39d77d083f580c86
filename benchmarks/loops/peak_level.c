/* The peak and the energy of each block of an audio signal. */
#include <stdint.h>
#include <stdio.h>

#define BLOCK 80
#define BLOCKS 10

void kernel(const int16_t *samples, int blocks, int length, uint16_t *peaks, uint32_t *energies)
{
    for (int b = 0; b < blocks; b++) {
        int peak = 0;
        uint32_t energy = 0;
        for (int i = 0; i < length; i++) {
            int sample = *samples++;
            int level = sample < 0 ? -sample : sample;
            if (level > peak)
                peak = level;
            energy += (sample * sample) >> 8;
        }
        peaks[b] = peak;
        energies[b] = energy;
    }
}

static uint32_t next_random(void)
{
    static uint32_t state = 159746;
    state ^= state << 13;
    state ^= state >> 17;
    state ^= state << 5;
    return state;
}

int main(void)
{
    static int16_t samples[BLOCK * BLOCKS];
    static uint16_t peaks[BLOCKS];
    static uint32_t energies[BLOCKS];
    for (int i = 0; i < BLOCK * BLOCKS; i++)
        samples[i] = (int16_t)next_random();
    kernel(samples, BLOCKS, BLOCK, peaks, energies);
    uint32_t sum = 0;
    for (int i = 0; i < BLOCKS; i++)
        sum = sum * 31 + peaks[i] + energies[i];
    printf("%08x\n", (unsigned)sum);
    return 0;
}
