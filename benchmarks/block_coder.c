/* A picture coder in the manner of JPEG, as an example of a 200-line kernel: colour conversion,
 * an 8x8 integer cosine transform, quantisation, and run-length and Exp-Golomb coding. */
#include <stdint.h>
#include <stdio.h>

#define BLOCKS 4

/* cos(k pi / 16) in 12 bits. */
enum { C1 = 4017, C2 = 3784, C3 = 3406, C4 = 2896, C5 = 2276, C6 = 1567, C7 = 799 };

struct writer {
    uint8_t *next;
    uint32_t bits;
    int count;
};

struct tables {
    uint16_t reciprocal[2][64];
    uint8_t zigzag[64];
};

static int clamp(int value, int low, int high)
{
    return value < low ? low : value > high ? high : value;
}

static void to_planes(const uint32_t *pixels, int16_t planes[3][64])
{
    for (int i = 0; i < 64; i++) {
        int red = pixels[i] >> 16 & 255;
        int green = pixels[i] >> 8 & 255;
        int blue = pixels[i] & 255;
        int luma = (77 * red + 150 * green + 29 * blue + 128) >> 8;
        planes[0][i] = luma - 128;
        planes[1][i] = clamp(((blue - luma) * 144 + 128) >> 8, -128, 127);
        planes[2][i] = clamp(((red - luma) * 183 + 128) >> 8, -128, 127);
    }
}

static int descale(int value, int shift)
{
    return (value + (1 << (shift - 1))) >> shift;
}

static void transform_line(int16_t *line, int stride, int shift)
{
    int sum0 = line[0 * stride] + line[7 * stride];
    int sum1 = line[1 * stride] + line[6 * stride];
    int sum2 = line[2 * stride] + line[5 * stride];
    int sum3 = line[3 * stride] + line[4 * stride];
    int odd0 = line[0 * stride] - line[7 * stride];
    int odd1 = line[1 * stride] - line[6 * stride];
    int odd2 = line[2 * stride] - line[5 * stride];
    int odd3 = line[3 * stride] - line[4 * stride];

    int outer = sum0 + sum3;
    int inner = sum1 + sum2;
    int outer_gap = sum0 - sum3;
    int inner_gap = sum1 - sum2;

    line[0 * stride] = descale(C4 * (outer + inner), shift);
    line[4 * stride] = descale(C4 * (outer - inner), shift);
    line[2 * stride] = descale(C2 * outer_gap + C6 * inner_gap, shift);
    line[6 * stride] = descale(C6 * outer_gap - C2 * inner_gap, shift);

    line[1 * stride] = descale(C1 * odd0 + C3 * odd1 + C5 * odd2 + C7 * odd3, shift);
    line[3 * stride] = descale(C3 * odd0 - C7 * odd1 - C1 * odd2 - C5 * odd3, shift);
    line[5 * stride] = descale(C5 * odd0 - C1 * odd1 + C7 * odd2 + C3 * odd3, shift);
    line[7 * stride] = descale(C7 * odd0 - C5 * odd1 + C3 * odd2 - C1 * odd3, shift);
}

static void transform(int16_t *block)
{
    for (int row = 0; row < 8; row++)
        transform_line(block + 8 * row, 1, 11);
    for (int column = 0; column < 8; column++)
        transform_line(block + column, 8, 15);
}

static void quantise(int16_t *block, const uint16_t *reciprocal)
{
    for (int i = 0; i < 64; i++) {
        int sign = block[i] >> 15;
        uint32_t size = (block[i] ^ sign) - sign;
        size = (size * reciprocal[i] + 0x8000) >> 16;
        block[i] = (size ^ sign) - sign;
    }
}

static void put_bits(struct writer *out, uint32_t value, int width)
{
    out->bits = out->bits << width | value;
    out->count += width;
    while (out->count >= 8) {
        out->count -= 8;
        uint8_t byte = out->bits >> out->count;
        *out->next++ = byte;
        if (byte == 0xff)
            *out->next++ = 0;
    }
}

static void put_unsigned(struct writer *out, uint32_t value)
{
    int width = 32 - __builtin_clz(value + 1);
    put_bits(out, 0, width - 1);
    put_bits(out, value + 1, width);
}

static void put_signed(struct writer *out, int value)
{
    put_unsigned(out, (uint32_t)value << 1 ^ (uint32_t)(value >> 31));
}

static void put_block(struct writer *out, const int16_t *block, const uint8_t *zigzag, int *mean)
{
    put_signed(out, block[0] - *mean);
    *mean = block[0];

    int run = 0;
    for (int i = 1; i < 64; i++) {
        int level = block[zigzag[i]];
        if (level == 0) {
            run++;
            continue;
        }
        put_unsigned(out, run + 1);
        put_signed(out, level);
        run = 0;
    }
    put_unsigned(out, 0);
}

int kernel(const uint32_t *pixels, int blocks, const struct tables *tables, uint8_t *coded)
{
    struct writer out = {coded, 0, 0};
    int means[3] = {0, 0, 0};
    int16_t planes[3][64];

    for (int block = 0; block < blocks; block++) {
        to_planes(pixels + 64 * block, planes);
        for (int plane = 0; plane < 3; plane++) {
            transform(planes[plane]);
            quantise(planes[plane], tables->reciprocal[plane > 0]);
            put_block(&out, planes[plane], tables->zigzag, &means[plane]);
        }
    }
    put_bits(&out, 0x7f, 7);
    return out.next - coded;
}

static void make_tables(struct tables *tables)
{
    int place = 0;
    for (int diagonal = 0; diagonal < 15; diagonal++) {
        for (int step = 0; step <= diagonal; step++) {
            int row = diagonal % 2 ? step : diagonal - step;
            int column = diagonal - row;
            if (row < 8 && column < 8)
                tables->zigzag[place++] = 8 * row + column;
        }
    }
    for (int i = 0; i < 64; i++) {
        int distance = i / 8 + i % 8;
        tables->reciprocal[0][i] = 65535 / (8 + 3 * distance);
        tables->reciprocal[1][i] = 65535 / (12 + 6 * distance);
    }
}

static void make_picture(uint32_t *pixels)
{
    uint32_t noise = 1;
    for (int i = 0; i < 64 * BLOCKS; i++) {
        noise = noise * 1664525 + 1013904223;
        uint32_t red = 20 * (i % 8) + (noise >> 26);
        uint32_t green = 3 * (i % 64) + (noise >> 20 & 31);
        uint32_t blue = i / 2 + (noise >> 12 & 63);
        pixels[i] = red << 16 | green << 8 | blue;
    }
}

int main(void)
{
    static uint32_t pixels[64 * BLOCKS];
    static uint8_t coded[2048 * BLOCKS];
    static struct tables tables;

    make_tables(&tables);
    make_picture(pixels);
    int length = kernel(pixels, BLOCKS, &tables, coded);

    uint32_t sum = 0;
    for (int i = 0; i < length; i++)
        sum = 31 * sum + coded[i];
    printf("%d bytes, %08x\n", length, sum);
    return 0;
}
