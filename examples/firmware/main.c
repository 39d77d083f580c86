/* Digests a chain of messages, while a timer's handler digests a chain of its own. */
#include "board.h"
#include "digest.h"

#define MESSAGES 200
#define TICKS 100

static const uint32_t key[WORDS] = {0x9e3779b9, 0x7f4a7c15, 0xf39cc060, 0x5cedc834,
                                    0x1082276b, 0xf3a27251, 0xf86c6a11, 0xd0c18e95};
static uint32_t foreground[WORDS] = {1, 2, 3}, background[WORDS] = {4, 5, 6};
static volatile uint32_t ticks, last_in_background;

__attribute__((interrupt, aligned(4))) void on_timer(void)
{
    last_in_background = background[ticks % WORDS] = digest(background, key);
    ticks++;
    TIMER = ticks < TICKS ? 300 + 7 * ticks : 0;
}

static void print(const char *label, uint32_t value)
{
    while (*label)
        CONSOLE = *label++;
    for (int shift = 28; shift >= 0; shift -= 4)
        CONSOLE = "0123456789abcdef"[value >> shift & 15];
    CONSOLE = '\n';
}

int main(void)
{
    uint32_t last = 0;
    TIMER = 300;
    for (int i = 0; i < MESSAGES; i++)
        last = foreground[i % WORDS] = digest(foreground, key);
    while (ticks < TICKS)
        continue;
    print("main    ", last);
    print("handler ", last_in_background);
    return 0;
}
