/* Edge strength of a grey image, by Sobel's operator. */
#include <stdint.h>
#include <stdio.h>

#define WIDTH 64
#define HEIGHT 12

void kernel(const uint8_t *in, uint8_t *out, int width, int height)
{
    for (int y = 1; y < height - 1; y++) {
        const uint8_t *up = in + (y - 1) * width, *row = up + width, *down = row + width;
        for (int x = 1; x < width - 1; x++) {
            int gx = up[x + 1] - up[x - 1] + 2 * (row[x + 1] - row[x - 1]) + down[x + 1] -
                     down[x - 1];
            int gy = down[x - 1] + 2 * down[x] + down[x + 1] - up[x - 1] - 2 * up[x] - up[x + 1];
            int strength = (gx < 0 ? -gx : gx) + (gy < 0 ? -gy : gy);
            out[y * width + x] = strength > 255 ? 255 : strength;
        }
    }
}

static uint32_t next_random(void)
{
    static uint32_t state = 143908;
    state ^= state << 13;
    state ^= state >> 17;
    state ^= state << 5;
    return state;
}

int main(void)
{
    static uint8_t in[WIDTH * HEIGHT], out[WIDTH * HEIGHT];
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        in[i] = i % WIDTH * 3 + next_random() % 64;
    kernel(in, out, WIDTH, HEIGHT);
    uint32_t sum = 0;
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        sum = sum * 31 + out[i];
    printf("%08x\n", (unsigned)sum);
    return 0;
}
