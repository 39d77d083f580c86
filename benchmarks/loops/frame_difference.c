/* Marks the pixels that differ between two frames by more than a threshold, and counts them. */
#include <stdint.h>
#include <stdio.h>

#define WIDTH 40
#define HEIGHT 30

int kernel(const uint8_t *now, const uint8_t *before, uint8_t *mask, int pixels, int threshold)
{
    int changed = 0;
    for (int i = 0; i < pixels; i++) {
        int difference = now[i] - before[i];
        if (difference < 0)
            difference = -difference;
        if (difference > threshold) {
            mask[i] = 255;
            changed++;
        } else {
            mask[i] = 0;
        }
    }
    return changed;
}

static uint32_t next_random(void)
{
    static uint32_t state = 80556;
    state ^= state << 13;
    state ^= state >> 17;
    state ^= state << 5;
    return state;
}

int main(void)
{
    static uint8_t now[WIDTH * HEIGHT], before[WIDTH * HEIGHT], mask[WIDTH * HEIGHT];
    for (int i = 0; i < WIDTH * HEIGHT; i++) {
        before[i] = (uint8_t)next_random();
        now[i] = (uint8_t)(before[i] + next_random() % 48 - 24);
    }
    printf("%d\n", kernel(now, before, mask, WIDTH * HEIGHT, 16));
    uint32_t sum = 0;
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        sum = sum * 31 + mask[i];
    printf("%08x\n", (unsigned)sum);
    return 0;
}
