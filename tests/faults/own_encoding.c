#include <stdint.h>
#include <stdio.h>
volatile int on_board;
static inline void irq_save(void){__asm__ volatile(".insn r 0x0b,0,0,zero,zero,zero");}
uint32_t v[16];
uint32_t kernel(void){uint32_t h=7;if(on_board)irq_save();for(int i=0;i<16;i++)h=((h<<5|h>>27)^v[i])+(h>>3);return h;}
int main(void){for(int i=0;i<16;i++)v[i]=i*37;printf("%08x\n",kernel());}
