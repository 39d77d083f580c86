/* A sparse matrix in compressed rows times a vector, in Q15. */
#include <stdint.h>
#include <stdio.h>

#define ROWS 48
#define COLUMNS 128
#define MOST (ROWS * 32)

void kernel(const uint16_t *starts, const uint16_t *columns, const int16_t *values,
            const int16_t *x, int32_t *y, int rows)
{
    for (int row = 0; row < rows; row++) {
        int32_t acc = 0;
        for (int k = starts[row]; k < starts[row + 1]; k++)
            acc += values[k] * x[columns[k]];
        y[row] = acc >> 8;
    }
}

static uint32_t next_random(void)
{
    static uint32_t state = 120151;
    state ^= state << 13;
    state ^= state >> 17;
    state ^= state << 5;
    return state;
}

int main(void)
{
    static uint16_t starts[ROWS + 1], columns[MOST];
    static int16_t values[MOST], x[COLUMNS];
    static int32_t y[ROWS];
    for (int row = 0; row < ROWS; row++)
        starts[row + 1] = starts[row] + 8 + next_random() % 24;
    for (int k = 0; k < starts[ROWS]; k++) {
        columns[k] = next_random() % COLUMNS;
        values[k] = (int16_t)next_random() / 32;
    }
    for (int i = 0; i < COLUMNS; i++)
        x[i] = (int16_t)next_random();
    kernel(starts, columns, values, x, y, ROWS);
    uint32_t sum = 0;
    for (int i = 0; i < ROWS; i++)
        sum = sum * 31 + (uint32_t)y[i];
    printf("%08x\n", (unsigned)sum);
    return 0;
}
