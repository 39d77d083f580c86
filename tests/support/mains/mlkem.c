/* Encapsulates a secret, and says whether decapsulation recovers it. */
#include <stdio.h>
#include <string.h>

#include "api.h"

int PQCLEAN_randombytes(uint8_t *bytes, size_t count)
{
    static uint32_t seed = 1;
    while (count--)
        *bytes++ = (seed = seed * 1664525 + 1013904223) >> 24;
    return 0;
}

static uint8_t public_key[PQCLEAN_MLKEM768_CLEAN_CRYPTO_PUBLICKEYBYTES];
static uint8_t secret_key[PQCLEAN_MLKEM768_CLEAN_CRYPTO_SECRETKEYBYTES];
static uint8_t ciphertext[PQCLEAN_MLKEM768_CLEAN_CRYPTO_CIPHERTEXTBYTES];

int main(void)
{
    uint8_t sent[32], received[32];
    PQCLEAN_MLKEM768_CLEAN_crypto_kem_keypair(public_key, secret_key);
    PQCLEAN_MLKEM768_CLEAN_crypto_kem_enc(ciphertext, sent, public_key);
    PQCLEAN_MLKEM768_CLEAN_crypto_kem_dec(received, ciphertext, secret_key);
    puts(memcmp(sent, received, sizeof sent) ? "differ" : "agree");
    return 0;
}
