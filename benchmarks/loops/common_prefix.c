/* For each line of a sorted list, the length of the prefix that it shares with the line before. */
#include <stdint.h>
#include <stdio.h>

#define LINES 40
#define LONGEST 63

void kernel(const char *const *lines, int count, uint8_t *shared)
{
    for (int i = 1; i < count; i++) {
        const char *a = lines[i - 1], *b = lines[i];
        int n = 0;
        while (a[n] && a[n] == b[n])
            n++;
        shared[i] = n;
    }
}

static uint32_t next_random(void)
{
    static uint32_t state = 112232;
    state ^= state << 13;
    state ^= state >> 17;
    state ^= state << 5;
    return state;
}

int main(void)
{
    static char text[LINES * (LONGEST + 1)];
    static const char *lines[LINES];
    static uint8_t shared[LINES];
    char line[LONGEST] = {0}, *p = text;
    for (int i = 0, kept = 0; i < LINES; i++) {
        int length = LONGEST - next_random() % 8;
        for (int j = kept; j < LONGEST; j++)
            line[j] = 'a' + next_random() % 26;
        lines[i] = p;
        for (int j = 0; j < length; j++)
            *p++ = line[j];
        *p++ = 0;
        kept = 8 + next_random() % 48;
    }
    kernel(lines, LINES, shared);
    uint32_t sum = 0;
    for (int i = 0; i < LINES; i++)
        sum = sum * 31 + shared[i];
    printf("%08x\n", (unsigned)sum);
    return 0;
}
