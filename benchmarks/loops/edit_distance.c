/* Levenshtein distance of two short strings, keeping one row of the table. */
#include <stdint.h>
#include <stdio.h>

#define N 40

int kernel(const char *a, int m, const char *b, int n, uint16_t *row)
{
    for (int j = 0; j <= n; j++)
        row[j] = j;
    for (int i = 1; i <= m; i++) {
        int diagonal = row[0];
        row[0] = i;
        for (int j = 1; j <= n; j++) {
            int best = diagonal + (a[i - 1] != b[j - 1]);
            if (row[j] + 1 < best)
                best = row[j] + 1;
            if (row[j - 1] + 1 < best)
                best = row[j - 1] + 1;
            diagonal = row[j];
            row[j] = best;
        }
    }
    return row[n];
}

static uint32_t next_random(void)
{
    static uint32_t state = 72637;
    state ^= state << 13;
    state ^= state >> 17;
    state ^= state << 5;
    return state;
}

int main(void)
{
    static char a[N], b[N];
    static uint16_t row[N + 1];
    for (int i = 0; i < N; i++) {
        a[i] = "acgt"[next_random() % 4];
        b[i] = "acgt"[next_random() % 4];
    }
    printf("%d\n", kernel(a, N, b, N - 1, row));
    return 0;
}
