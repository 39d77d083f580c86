#include <stdint.h>
static uint32_t out[64];
void kernel(const uint32_t*p){for(int i=0;i<64;i++)out[i]=((p[i]<<5|p[i]>>27)^p[i])+(p[i]>>3);}
