/* The first test vector of RFC 7748, section 5.2. */
#include <stdio.h>

#include "monocypher.h"

static void from_hex(uint8_t bytes[32], const char *hex)
{
    for (int i = 0; i < 32; i++)
        sscanf(hex + 2 * i, "%2hhx", &bytes[i]);
}

int main(void)
{
    uint8_t scalar[32], point[32], shared[32];
    from_hex(scalar, "a546e36bf0527c9d3b16154b82465edd62144c0ac1fc5a18506a2244ba449ac4");
    from_hex(point, "e6db6867583030db3594c1a424b15f7c726624ec26b3353b10a903a6d0ab1c4c");
    crypto_x25519(shared, scalar, point);
    for (int i = 0; i < 32; i++)
        printf("%02x", shared[i]);
    putchar('\n');
    return 0;
}
