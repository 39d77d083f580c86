#include <stdio.h>
#include <string.h>
unsigned char in[500]; volatile unsigned seed=1;
int main(void){unsigned s=seed,n=0,freq[512],heap[256],code[256],t=0; unsigned char clen[256];
 memset(freq,0,sizeof freq);memset(heap,0,sizeof heap);memset(code,0,sizeof code);
 for(int i=0;i<500;i++){in[i]=(s=s*69069+1)>>26;clen[i&255]=s>>20&3;}
 for(int i=0;i<500;i++)++freq[in[i]];
 for(int i=0;i<256;i++)if(freq[i])heap[n++]=i;
 n=0;
 for(int j=0;j<256;j++){ if(clen[j]|freq[j]){unsigned k=0,m=1u<<clen[j];
   for(unsigned i=0;i<clen[j];i++){k=k*2+1;if(freq[j]&m)++k;m>>=1;} code[n]=k;heap[n]=j;++n;}}
 for(int i=1;i<256;i++){unsigned v=code[i],h=heap[i];int j=i;while(j&&code[j-1]>v){code[j]=code[j-1];heap[j]=heap[j-1];--j;}code[j]=v;heap[j]=h;}
 printf("%x %x\n",code[s&255],heap[s>>24]);}
