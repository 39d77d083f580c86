/* Copies a text in capital letters. */
#include <stdint.h>
#include <stdio.h>

#define N 1000

void kernel(char *to, const char *from, unsigned length)
{
    for (unsigned i = 0; i < length; i++) {
        char c = from[i];
        to[i] = c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c;
    }
}

static uint32_t next_random(void)
{
    static uint32_t state = 151827;
    state ^= state << 13;
    state ^= state >> 17;
    state ^= state << 5;
    return state;
}

int main(void)
{
    static char from[N], to[N];
    for (int i = 0; i < N; i++)
        from[i] = ' ' + next_random() % 95;
    kernel(to, from, N);
    uint32_t sum = 0;
    for (int i = 0; i < N; i++)
        sum = sum * 31 + to[i];
    printf("%08x\n", (unsigned)sum);
    return 0;
}
