/* String functions as quick as those that people link. Zig's take single bytes, and some measure
   the whole string before they look at its start. `own_NAME` stands in for the library's NAME, and
   returns the very same values. */

typedef __SIZE_TYPE__ size_t;
typedef unsigned long __attribute__((may_alias)) word;
typedef unsigned char byte;

/* An aligned word may end beyond its string. It cannot fault, but the optimiser must not see it. */
#define READS_WORDS __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))
#define ONES (~0ul / 0xff)
#define WORD_AT(pointer) (*(const word *)(pointer))

INLINE int is_aligned(const void *pointer) { return (size_t)pointer % sizeof(word) == 0; }
INLINE int are_aligned(const void *a, const void *b) { return is_aligned((void *)((size_t)a | (size_t)b)); }
INLINE word has_zero(word bytes) { return (bytes - ONES) & ~bytes & ONES << 7; }
INLINE int order(byte a, byte b) { return (a > b) - (a < b); }

INLINE const byte *end_of(const byte *at)
{
    for (; !is_aligned(at); at++)
        if (!*at)
            return at;
    while (!has_zero(WORD_AT(at)))
        at += sizeof(word);
    while (*at)
        at++;
    return at;
}

INLINE const byte *byte_or_end(const byte *at, byte sought)
{
    for (; !is_aligned(at); at++)
        if (!*at || *at == sought)
            return at;
    for (word pattern = sought * ONES; !(has_zero(WORD_AT(at)) | has_zero(WORD_AT(at) ^ pattern));)
        at += sizeof(word);
    while (*at && *at != sought)
        at++;
    return at;
}

INLINE const byte *byte_within(const byte *at, byte sought, size_t size)
{
    for (; size && !is_aligned(at); at++, size--)
        if (*at == sought)
            return at;
    for (word pattern = sought * ONES; size >= sizeof(word) && !has_zero(WORD_AT(at) ^ pattern);)
        at += sizeof(word), size -= sizeof(word);
    for (; size; at++, size--)
        if (*at == sought)
            return at;
    return 0;
}

INLINE byte *copied(byte *to, const byte *from)
{
    if (are_aligned(to, from))
        for (; !has_zero(WORD_AT(from)); to += sizeof(word), from += sizeof(word))
            *(word *)to = WORD_AT(from);
    while ((*to = *from))
        to++, from++;
    return to;
}

INLINE int difference(const byte *a, const byte *b, size_t size)
{
    const byte *end = a + size;
    if (are_aligned(a, b))
        for (const byte *last = end - size % sizeof(word); a != last && WORD_AT(a) == WORD_AT(b);)
            a += sizeof(word), b += sizeof(word);
    for (; a != end; a++, b++)
        if (*a != *b)
            return *a - *b;
    return 0;
}

INLINE int is_among(byte sought, const byte *set)
{
    while (*set && *set != sought)
        set++;
    return *set != 0;
}

INLINE const byte *first_among(const byte *at, const byte *set)
{
    while (*at && !is_among(*at, set))
        at++;
    return at;
}

READS_WORDS size_t own_strlen(const byte *text) { return end_of(text) - text; }

READS_WORDS size_t own_strnlen(const byte *text, size_t most)
{
    const byte *end = byte_within(text, 0, most);
    return end ? (size_t)(end - text) : most;
}

READS_WORDS const byte *own_memchr(const byte *at, int sought, size_t size)
{
    return byte_within(at, sought, size);
}

READS_WORDS const byte *own_strchr(const byte *text, int sought)
{
    text = byte_or_end(text, sought);
    return *text == (byte)sought ? text : 0;
}

READS_WORDS byte *own_stpcpy(byte *to, const byte *from) { return copied(to, from); }

READS_WORDS byte *own_strcpy(byte *to, const byte *from)
{
    copied(to, from);
    return to;
}

READS_WORDS byte *own_strcat(byte *to, const byte *from)
{
    copied((byte *)end_of(to), from);
    return to;
}

READS_WORDS int own_strcmp(const byte *a, const byte *b)
{
    if (are_aligned(a, b))
        while (WORD_AT(a) == WORD_AT(b) && !has_zero(WORD_AT(a)))
            a += sizeof(word), b += sizeof(word);
    while (*a == *b && *a)
        a++, b++;
    return order(*a, *b);
}

READS_WORDS int own_strncmp(const byte *a, const byte *b, size_t most)
{
    if (are_aligned(a, b))
        while (most >= sizeof(word) && WORD_AT(a) == WORD_AT(b) && !has_zero(WORD_AT(a)))
            a += sizeof(word), b += sizeof(word), most -= sizeof(word);
    for (; most; a++, b++, most--)
        if (*a != *b || !*a)
            return order(*a, *b);
    return 0;
}

READS_WORDS int own_memcmp(const byte *a, const byte *b, size_t size) { return difference(a, b, size); }
READS_WORDS int own_bcmp(const byte *a, const byte *b, size_t size) { return !!difference(a, b, size); }

size_t own_strspn(const byte *text, const byte *set)
{
    const byte *at = text;
    while (is_among(*at, set))
        at++;
    return at - text;
}

size_t own_strcspn(const byte *text, const byte *set) { return first_among(text, set) - text; }

const byte *own_strpbrk(const byte *text, const byte *set)
{
    text = first_among(text, set);
    return *text ? text : 0;
}

byte *own_strtok_r(byte *text, const byte *set, byte **rest)
{
    if (text)
        *rest = text;
    else if (!(text = *rest))
        return 0;
    while (is_among(*text, set))
        text++;
    if (!*text)
        return 0;
    byte *end = (byte *)first_among(text, set);
    *rest = end + (*end != 0);
    *end = 0;
    return text;
}

READS_WORDS const byte *own_strstr(const byte *text, const byte *sought)
{
    for (; *sought; text++) {
        if (!*(text = byte_or_end(text, *sought)))
            return 0;
        size_t same = 1;
        while (sought[same] && text[same] == sought[same])
            same++;
        if (!sought[same])
            break;
    }
    return text;
}
