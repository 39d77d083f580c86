/* Splits a text into fields, each of which ends at a comma, a quote or the end of a line. */
#include <stdint.h>
#include <stdio.h>

#define N 1500

int kernel(const char *text, uint16_t *ends)
{
    const char *p = text;
    int fields = 0;
    for (;;) {
        while (*p && *p != ',' && *p != '"' && *p != '\n')
            p++;
        ends[fields++] = p - text;
        if (!*p++)
            return fields;
    }
}

static uint32_t next_random(void)
{
    static uint32_t state = 104313;
    state ^= state << 13;
    state ^= state >> 17;
    state ^= state << 5;
    return state;
}

int main(void)
{
    static char text[N + 1];
    static uint16_t ends[N + 1];
    for (int i = 0; i < N; i++)
        text[i] = next_random() % 32 ? 'a' + next_random() % 26 : ",,\"\n"[next_random() % 4];
    int fields = kernel(text, ends);
    uint32_t sum = 0;
    for (int i = 0; i < fields; i++)
        sum = sum * 31 + ends[i];
    printf("%08x\n", (unsigned)sum);
    return 0;
}
