/* Floats that are hard to get right, from a seeded generator. */
#include <stdint.h>
#include <string.h>

static uint64_t state = 88172645463325252u + SEED;

static uint64_t random_bits(void)
{
    state ^= state << 13, state ^= state >> 7, state ^= state << 17;
    return state;
}

/* Its exponent is near that of `other`, near 1's, or at an end of the range. Its fraction is random,
   or has long runs, which make ties, carries and cancellations. */
static uint64_t hard_float(uint64_t other, int fraction_bits, int exponent_bits)
{
    uint64_t choice = random_bits(), fraction = random_bits(), top = (1u << exponent_bits) - 1;
    uint64_t near[] = {other >> fraction_bits, other >> fraction_bits, top / 2, top / 2, top / 4, 0};
    uint64_t spread = 1 << (choice >> 8 & 7) % 7, run = ~0ull >> (choice >> 16 & 63);
    uint64_t exponent = near[(choice & 255) % 6] + (choice >> 24 & (2 * spread - 1)) - spread;
    uint64_t fractions[] = {fraction, fraction, fraction, run, ~run, fraction & ~run, other ^ run, 0};
    fraction = fractions[choice >> 40 & 7] & ((1ull << fraction_bits) - 1);
    return (choice >> 63 << exponent_bits | (exponent & top)) << fraction_bits | fraction;
}
