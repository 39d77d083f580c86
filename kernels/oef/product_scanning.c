/* Product scanning: one coefficient at a time, summed in a wide accumulator and reduced once.
 * As t^5 is 2, a term that wraps round takes a doubled operand. */
#include "oef.h"

static inline void multiply(uint32_t r[WORDS], const uint32_t a[WORDS], const uint32_t b[WORDS])
{
    /* The factor of a[i] in column k is factor[WORDS + k - i]. */
    uint32_t factor[2 * WORDS], z[WORDS];
    for (int j = 0; j < WORDS; j++)
        factor[WORDS + j] = b[j];
    for (int j = 1; j < WORDS; j++)
        factor[j] = subfield_add(b[j], b[j]);
    for (int k = 0; k < WORDS; k++) {
        struct accumulator sum = {0};
        accumulate(&sum, a[0], b[k]);
        for (int i = 1; i < WORDS; i++)
            accumulate(&sum, a[i], factor[WORDS + k - i]);
        z[k] = reduce(fold(sum));
    }
    for (int k = 0; k < WORDS; k++)
        r[k] = z[k];
}

void field_sqr(uint32_t r[WORDS], const uint32_t a[WORDS])
{
    uint32_t twice[WORDS], z[WORDS];
    for (int i = 1; i < WORDS; i++)
        twice[i] = subfield_add(a[i], a[i]);
    for (int k = 0; k < WORDS; k++) {
        struct accumulator sum = {0};
        accumulate(&sum, a[0], k ? twice[k] : a[0]);
        for (int i = 1, j = k - 1; i <= j; i++, j--)
            accumulate(&sum, a[i], i < j ? twice[j] : a[j]);
        for (int i = k + 1, j = WORDS - 1; i <= j; i++, j--)
            accumulate(&sum, twice[i], i < j ? twice[j] : a[j]);
        z[k] = reduce(fold(sum));
    }
    for (int k = 0; k < WORDS; k++)
        r[k] = z[k];
}
