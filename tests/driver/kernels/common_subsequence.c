/* Its loop is quick only where the compiler knows that the strings cannot be in `rows`. */
#include <stdint.h>
#include <stdio.h>

static uint8_t text[128];

int kernel(const uint8_t *a, int n, const uint8_t *b, int m)
{
    static uint16_t rows[2][65];
    for (int i = 1; i <= n; i++) {
        uint16_t *row = rows[i & 1], *above = rows[~i & 1];
        for (int j = 1; j <= m; j++) {
            int longer = above[j] > row[j - 1] ? above[j] : row[j - 1];
            row[j] = (a[i - 1] & 7) == (b[j - 1] & 7) ? above[j - 1] + 1 : longer;
        }
    }
    return rows[n & 1][m];
}

int main(void)
{
    uint32_t seed = 1;
    for (int i = 0; i < 128; i++)
        text[i] = (seed = seed * 1664525 + 1013904223) >> 24;
    printf("%d\n", kernel(text, 64, text + 64, 64));
}
