#include <stdint.h>
#include <stdio.h>
uint32_t a[8], b[8];
void kernel(uint32_t bit, uint32_t *x, uint32_t *y) { uint32_t m = -(bit & 1); for (int i = 0; i < 8; i++) { uint32_t t = m & (x[i] ^ y[i]); x[i] ^= t; y[i] ^= t; } }
int main(int c, char **v) { for (int i = 0; i < 8; i++) a[i] = i, b[i] = 3 * i; kernel(v[1][0], a, b); printf("%u\n", a[3]); }
