/* Halves a grey image in both directions, by averaging each square of four pixels. */
#include <stdint.h>
#include <stdio.h>

#define WIDTH 96
#define HEIGHT 24

void kernel(const uint8_t *in, uint8_t *out, int width, int height)
{
    for (int y = 0; y < height / 2; y++) {
        const uint8_t *top = in + 2 * y * width, *bottom = top + width;
        for (int x = 0; x < width / 2; x++)
            out[y * (width / 2) + x] =
                (top[2 * x] + top[2 * x + 1] + bottom[2 * x] + bottom[2 * x + 1] + 2) / 4;
    }
}

static uint32_t next_random(void)
{
    static uint32_t state = 135989;
    state ^= state << 13;
    state ^= state >> 17;
    state ^= state << 5;
    return state;
}

int main(void)
{
    static uint8_t in[WIDTH * HEIGHT], out[WIDTH * HEIGHT / 4];
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        in[i] = (uint8_t)next_random();
    kernel(in, out, WIDTH, HEIGHT);
    uint32_t sum = 0;
    for (int i = 0; i < WIDTH * HEIGHT / 4; i++)
        sum = sum * 31 + out[i];
    printf("%08x\n", (unsigned)sum);
    return 0;
}
