#include <stdint.h>

void blend(uint32_t *out, const uint8_t *pixels, const uint32_t *palette)
{
    for (int i = 0; i < 64; i++)
        out[i] = palette[pixels[i] >> 4] + palette[pixels[i] & 15];
}
