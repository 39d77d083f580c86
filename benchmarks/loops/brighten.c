/* Adds a layer of light to an image in place, with saturation. */
#include <stdint.h>
#include <stdio.h>

#define N 1201

void kernel(uint8_t *image, const uint8_t *light, int n)
{
    while (n-- > 0) {
        int value = *image + *light++;
        *image++ = value > 255 ? 255 : value;
    }
}

static uint32_t next_random(void)
{
    static uint32_t state = 128070;
    state ^= state << 13;
    state ^= state >> 17;
    state ^= state << 5;
    return state;
}

int main(void)
{
    static uint8_t image[N], light[N];
    for (int i = 0; i < N; i++) {
        image[i] = (uint8_t)next_random();
        light[i] = next_random() % 100;
    }
    kernel(image, light, N);
    uint32_t sum = 0;
    for (int i = 0; i < N; i++)
        sum = sum * 31 + image[i];
    printf("%08x\n", (unsigned)sum);
    return 0;
}
