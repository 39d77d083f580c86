#include <stdio.h>
unsigned char in[500]; unsigned freq[256], link[256]; volatile unsigned seed=1;
int main(void){unsigned s=seed,n=0,m=0;
 for(int i=0;i<500;i++)in[i]=(s=s*69069+1)>>24;
 for(int i=0;i<500;i++)++freq[in[i]];
 for(int i=0;i<256;i++)if(freq[i]){link[n]=i;++n;}
 for(int i=0;i<256;i++)if(freq[i]>m)m=freq[i];
 printf("%x %x\n",n,m+link[s&63]);}
