#include <stdio.h>
static int a[8] = {3, -7, 12, 90, -41, 5, 66, -2}, b[8] = {9, 4, -8, 1, 17, -30, 2, 11};
int out[8];
static __attribute__((noinline)) void kernel(const int *x, const int *y, int *o)
{
    for (int i = 0; i < 8; i++) o[i] = (x[i] * y[i] + 128) >> 3 ^ x[i];
}
void bench(void) { for (int r = 0; r < 1000; r++) kernel(a, b, out); }
int main(void) { bench(); printf("%d\n", out[3]); return 0; }
