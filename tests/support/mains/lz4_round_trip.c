/* Prints a text's hash, after a trip through an LZ4 frame if WITH_FRAMES is defined. */
#include <stdio.h>
#include <string.h>

#ifndef XXH_NAMESPACE
#define XXH_NAMESPACE LZ4_
#endif
#include "lz4frame.h"
#include "xxhash.h"

static char text[16000];

unsigned round_trip(void)
{
#ifdef WITH_FRAMES
    static char frame[2 * sizeof text], back[sizeof text];
    LZ4F_preferences_t checked = {.frameInfo.contentChecksumFlag = LZ4F_contentChecksumEnabled};
    size_t packed = LZ4F_compressFrame(frame, sizeof frame, text, sizeof text, &checked);
    size_t size = sizeof back;
    LZ4F_dctx *context;
    LZ4F_createDecompressionContext(&context, LZ4F_VERSION);
    if (packed > sizeof text * 3 / 4 || LZ4F_decompress(context, back, &size, frame, &packed, NULL))
        return 0;
    return XXH32(back, size, 0);
#else
    return XXH32(text, sizeof text, 0);
#endif
}

int main(void)
{
    static const char *const words[] = {"the ", "register ", "holds ", "a carry, ", "and ", "no more. "};
    for (unsigned state = 1, at = 0; at < sizeof text - 16; at += strlen(text + at))
        strcpy(text + at, words[((state = state * 1664525 + 1013904223) >> 16) % 6]);
    printf("%08x\n", round_trip());
    return 0;
}
