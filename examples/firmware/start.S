    .option arch, +zicsr
    .section .start, "ax"
    .globl _start
_start:
    la sp, stack_top
    la t0, bss_start
    la t1, bss_end
1:  bgeu t0, t1, 2f
    sw zero, (t0)
    addi t0, t0, 4
    j 1b
2:  li t0, 1 << 31          # Switches on VexRiscv's port for new instructions.
    csrs 0xbc0, t0
    la t0, on_timer
    csrw mtvec, t0
    li t0, 1 << 7           # The timer's interrupt.
    csrs mie, t0
    csrsi mstatus, 8
    call main
    li t0, 0xf0000004       # POWER_OFF
    sw a0, (t0)
3:  j 3b
