/* A dot product of 16-bit numbers. */
#include <stdint.h>
#include <stdio.h>

int32_t dot(const int16_t *a, const int16_t *b, int count)
{
    int32_t sum = 0;
    for (int i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

int main(void)
{
    static int16_t a[100], b[100];
    for (int i = 0; i < 100; i++) {
        a[i] = (int16_t)(37 * i - 1000);
        b[i] = (int16_t)(500 - i * i / 8);
    }
    for (int count = 25; count <= 100; count += 25)
        printf("%ld\n", (long)dot(a, b, count));
    return 0;
}
