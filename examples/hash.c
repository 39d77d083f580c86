/* A small word hash. `mix` is also a design for `--instruction`. */
#include <stdint.h>
#include <stdio.h>

static uint32_t mix(uint32_t sum, uint32_t word)
{
    sum ^= word;
    return (sum << 13 | sum >> 19) + (sum >> 7);
}

uint32_t hash_block(const uint32_t *words, int count)
{
    uint32_t sum = 0x9e3779b9;
    for (int i = 0; i < count; i++)
        sum = mix(sum, words[i]);
    return sum;
}

int main(void)
{
    static uint32_t words[4096];
    for (int i = 0; i < 4096; i++)
        words[i] = i * 2654435761u;
    printf("%08x\n", hash_block(words, 4096));
    return 0;
}
