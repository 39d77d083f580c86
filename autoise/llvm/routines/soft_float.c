/* Arithmetic on floats, or with DOUBLE on doubles, rounded to nearest even.

   These serve ordinary numbers sooner than the general routines do, and hand the rest to those:
   infinities, NaNs, and whatever could overflow or be subnormal. So every result is that of the
   library that is linked. `own_NAME` stands in for the library's NAME.

   FOR_THE_SEARCH gives the form from which the best hardware is made, though it is slower without. */

#ifdef DOUBLE
typedef double real;
typedef unsigned long long bits;
#define FRACTION 52
#define ROUTINE(prefix, name) prefix##__##name##df3
#define ROOT(prefix) prefix##sqrt
#define leading_zeros __builtin_clzll
#else
typedef float real;
typedef unsigned bits;
#define FRACTION 23
#define ROUTINE(prefix, name) prefix##__##name##sf3
#define ROOT(prefix) prefix##sqrtf
#define leading_zeros __builtin_clz
#endif

#if defined __riscv && !defined __riscv_mul && !defined FOR_THE_SEARCH
#define BIT_BY_BIT
#endif

#define INLINE static inline __attribute__((always_inline))
#define SELDOM(condition) __builtin_expect_with_probability(condition, 1, 0.1)
#define HARDLY_EVER(condition) __builtin_expect(condition, 0)

#define WIDTH (8 * (unsigned)sizeof(bits))
#define SIGN ((bits)1 << (WIDTH - 1))
#define SPARE (WIDTH - 1 - FRACTION) /* The width of the exponent. */
#define MAX_EXPONENT ((1u << SPARE) - 2)
#define BIAS (MAX_EXPONENT / 2)

__attribute__((const)) real ROUTINE(, add)(real, real), ROUTINE(, mul)(real, real);
__attribute__((const)) real ROUTINE(, div)(real, real), ROOT()(real);

typedef union { real as_real; bits as_bits; } either;

INLINE bits bits_of(real value) { return (either){.as_real = value}.as_bits; }
INLINE real real_of(bits value) { return (either){.as_bits = value}.as_real; }
INLINE unsigned exponent_of(bits value) { return value << 1 >> (FRACTION + 1); }

/* With its leading one in the top bit. */
INLINE bits significand_of(bits value) { return value << SPARE | SIGN; }

/* `head` has the sign and the exponent less one, to which the significand's leading one adds. That
   is in the second bit from the top, and the lowest bits are not zero if any were lost. */
INLINE real rounded(unsigned head, bits significand)
{
    bits nearly_half = ((bits)1 << (SPARE - 2)) - 1, is_odd = significand >> (SPARE - 1) & 1;
    return real_of(((bits)head << FRACTION) + ((significand + nearly_half + is_odd) >> (SPARE - 1)));
}

/* The high half, whose lowest bit is set if the low half is not zero. */
INLINE bits sticky_product(bits a, bits b)
{
#ifdef BIT_BY_BIT
    bits high = 0;
    unsigned lost = 0;
    a >>= SPARE;
#pragma unroll 4
    for (int bit = 0; bit <= FRACTION; bit++, a >>= 1) {
        if (a & 1)
            high += b;
        lost |= high, high >>= 1;
    }
    return high | (lost & 1);
#elif !defined DOUBLE
    unsigned long long product = (unsigned long long)a * b;
    return (bits)(product >> 32) | ((bits)product != 0);
#elif defined __SIZEOF_INT128__
    unsigned __int128 product = (unsigned __int128)a * b;
    return (bits)(product >> 64) | ((bits)product != 0);
#else
    bits a_low = (unsigned)a, a_high = a >> 32, b_low = (unsigned)b, b_high = b >> 32;
    bits low = a_low * b_low, first = a_high * b_low + (low >> 32);
    bits second = a_low * b_high + (unsigned)first;
    return (a_high * b_high + (first >> 32) + (second >> 32)) | ((unsigned)(low | second) != 0);
#endif
}

__attribute__((noinline)) static real unusual_sum(real a, real b)
{
    if ((bits_of(a) | bits_of(b)) << 1 == 0)
        return real_of(bits_of(a) & bits_of(b));
    return ROUTINE(, add)(a, b);
}

INLINE real sum(real a, real b)
{
    bits large = bits_of(a), small = bits_of(b);
    if (large << 1 < small << 1)
        large = bits_of(b), small = bits_of(a);
    /* From the least of these up, a zero or a subnormal is too small to count, so it does no harm
       that it gets a leading one. */
    unsigned exponent = exponent_of(large), least = FRACTION + 4;
    if (HARDLY_EVER(exponent - least >= MAX_EXPONENT - least))
        return unusual_sum(a, b);

    unsigned head = (unsigned)(large >> FRACTION) - 1, distance = exponent - exponent_of(small);
    if (SELDOM(distance > WIDTH - 1))
        distance = WIDTH - 1;
    bits result = significand_of(large) >> 1, whole = significand_of(small) >> 1;
    bits aligned = whole >> distance;
    aligned |= aligned << distance != whole;
#ifdef FOR_THE_SEARCH
    /* One adder and one shifter, as hardware would have it. */
    bits subtracts = -((large ^ small) >> (WIDTH - 1));
    result += (aligned ^ subtracts) - subtracts;
    unsigned zeros = leading_zeros(result | 1);
    head = result ? head + 1 - zeros : 0;
    result <<= zeros;
    result = result >> 1 | (result & 1);
#else
    if ((large ^ small) & SIGN) {
        result -= aligned;
        if (!(result << 1 & SIGN)) {
            result <<= 1, head--;
            if (!(result << 1 & SIGN)) {
                unsigned zeros = leading_zeros(result << 1 | 1);
                head = result ? head - zeros : 0;
                result <<= zeros;
            }
        }
    } else {
        result += aligned;
        if (result & SIGN)
            result = result >> 1 | (result & 1), head++;
    }
#endif
    return rounded(head, result);
}

real ROUTINE(own_, add)(real a, real b) { return sum(a, b); }
real ROUTINE(own_, sub)(real a, real b) { return sum(a, real_of(bits_of(b) ^ SIGN)); }

__attribute__((noinline)) static real unusual_product(real a, real b)
{
    bits x = bits_of(a), y = bits_of(b);
    if ((!(x << 1) && exponent_of(y) <= MAX_EXPONENT) || (!(y << 1) && exponent_of(x) <= MAX_EXPONENT))
        return real_of((x ^ y) & SIGN);
    return ROUTINE(, mul)(a, b);
}

real ROUTINE(own_, mul)(real a, real b)
{
    bits x = bits_of(a), y = bits_of(b);
    unsigned first = exponent_of(x) - 1, second = exponent_of(y) - 1;
    unsigned head = first + second + 1 - BIAS;
    if (HARDLY_EVER((first >= MAX_EXPONENT) | (second >= MAX_EXPONENT) | (head >= MAX_EXPONENT - 1)))
        return unusual_product(a, b);

    bits result = sticky_product(significand_of(x), significand_of(y) >> 1);
    /* 1 if the product of the significands is 2 or more. */
    unsigned carry = result >> (WIDTH - 2);
    result = carry ? result : result << 1;
    return real_of(bits_of(rounded(head + carry, result)) | ((x ^ y) & SIGN));
}

/* The library's quotients and roots multiply, which is quicker only with a multiplier. */
#ifdef BIT_BY_BIT
real ROUTINE(own_, div)(real a, real b)
{
    bits x = bits_of(a), y = bits_of(b), quotient = 0;
    bits rest = significand_of(x) >> SPARE, divisor = significand_of(y) >> SPARE;
    unsigned first = exponent_of(x) - 1, second = exponent_of(y) - 1;
    unsigned head = first - second + BIAS - 1;
    if (rest < divisor)
        rest <<= 1, head--;
    if (HARDLY_EVER((first >= MAX_EXPONENT) | (second >= MAX_EXPONENT) | (head >= MAX_EXPONENT)))
        return ROUTINE(, div)(a, b);

    for (int bit = 0; bit < FRACTION + 2; bit++, rest <<= 1) {
        quotient <<= 1;
        if (rest >= divisor)
            rest -= divisor, quotient++;
    }
    return real_of(bits_of(rounded(head, quotient << (SPARE - 2) | (rest != 0))) | ((x ^ y) & SIGN));
}

real ROOT(own_)(real a)
{
    unsigned exponent = bits_of(a) >> FRACTION;
    if (HARDLY_EVER(exponent - 1 >= MAX_EXPONENT))
        return ROOT()(a);

    /* An even exponent is an odd power of two. */
    bits rest = significand_of(bits_of(a)) >> (SPARE - 2 + (exponent & 1)), twice_the_root = 0;
    for (bits bit = (bits)2 << FRACTION; bit; bit >>= 1, rest <<= 1)
        if (rest >= twice_the_root + bit)
            rest -= twice_the_root + bit, twice_the_root += 2 * bit;
    return rounded((exponent + BIAS) / 2 - 1, twice_the_root << (SPARE - 3) | (rest != 0));
}
#endif
