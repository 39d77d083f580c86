#include <stdint.h>

#define WORDS 8

uint32_t digest(const uint32_t message[WORDS], const uint32_t key[WORDS]);
