/* Computes the Adler-32 checksum of a file. Usage: checksum [INPUT [OUTPUT]] */
#include <stdint.h>
#include <stdio.h>

uint32_t adler32(uint32_t sum, const uint8_t *bytes, size_t length)
{
    uint32_t low = sum & 0xffff, high = sum >> 16;
    while (length--) {
        low += *bytes++;
        low -= low >= 65521 ? 65521 : 0;
        high += low;
        high -= high >= 65521 ? 65521 : 0;
    }
    return high << 16 | low;
}

int main(int count, char **words)
{
    FILE *in = count > 1 ? fopen(words[1], "rb") : stdin;
    FILE *out = count > 2 ? fopen(words[2], "w") : stdout;
    if (!in || !out)
        return perror("checksum"), 1;
    uint8_t block[512];
    uint32_t sum = 1;
    for (size_t length; (length = fread(block, 1, sizeof block, in));)
        sum = adler32(sum, block, length);
    fprintf(out, "%08x\n", (unsigned)sum);
    return 0;
}
