/* The devices of soc.v. */
#include <stdint.h>

#define CONSOLE (*(volatile uint32_t *)0xf0000000)
#define POWER_OFF (*(volatile uint32_t *)0xf0000004)
#define TIMER (*(volatile uint32_t *)0xf0000008) /* It interrupts after so many cycles. */
