/* A keystream from a xorshift generator. It is no cipher to rely on. */
#include <stdint.h>
#include <stdio.h>

void scramble(uint32_t *words, int count, uint32_t key)
{
    for (int i = 0; i < count; i++) {
        key ^= key << 13;
        key ^= key >> 17;
        key ^= key << 5;
        words[i] ^= key;
    }
}

int main(void)
{
    static uint32_t words[4096];
    scramble(words, 4096, 2463534242u);
    printf("%08x\n", words[4095]);
    return 0;
}
