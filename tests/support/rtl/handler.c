/* Starts `program`, and handles its traps with every register of the unit. The program keeps to the
 * registers that a call preserves. */
#include "autoise.h"

#ifdef PICORV32
#define ENABLE ".insn r 0x0b, 6, 3, zero, zero, zero" /* maskirq */
#define TRAP \
    ".insn r 0x0b, 4, 0, a0, x0, zero; .insn r 0x0b, 4, 0, a1, x1, zero;" /* getq */ \
    "srli a2, a1, 3; andi a1, a1, 6; call handle; .insn r 0x0b, 0, 2, zero, zero, zero" /* retirq */
#else
#define ENABLE \
    "li t0, 16; csrw mtvec, t0; li t0, 1 << 31; csrs 0xbc0, t0;" \
    "li t0, 128; csrw mie, t0; csrsi mstatus, 8"
#define TRAP \
    "csrr a0, mepc; csrr a2, mcause; srli a2, a2, 31; xori a1, a2, 1;" \
    "slli t0, a1, 2; add t0, t0, a0; csrw mepc, t0; call handle; mret"
#endif

__asm__(".section .start, \"ax\"; .globl _start; _start: j 1f; .org 16;" TRAP ";"
        "1: li sp, 0x3f000;" ENABLE "; j program; .text");

static volatile struct {
    uint32_t result, trap, timer;
} *const ports = (void *)0x80000000;
static uint32_t noise;

void handle(uint32_t pc, uint32_t is_exception, uint32_t is_interrupt)
{
    static const autoise_context at_reset;
    autoise_context interrupted;
    uint32_t a, b, c, d, e;

    autoise_save(&interrupted);
    autoise_restore(&at_reset);
    autoise_wide(11, 12, 13, 14, 15, 9, &a, &b, &c);
    autoise_accumulate(a, b, c);
    autoise_exchange(autoise_count(), &d, &e);
#ifndef FORGETS
    autoise_restore(&interrupted);
#endif

    ports->trap = pc;
    ports->trap = is_exception != 0;
    ports->trap = d ^ e;
    if (is_interrupt) {
        noise = noise * 1664525 + 1013904223;
        ports->timer = REPEATS ? 1 + (noise >> 24) : 0;
    }
}
