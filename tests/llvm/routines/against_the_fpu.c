/* For the host. It prints each wrong result, and then the share that the general routines gave. */
#include <stdio.h>

#include "operands.h"
#include "soft_float.c"

static volatile long handed_on;

#define GENERAL __attribute__((noinline)) real
#define COUNTED(result) { handed_on++; return result; }
GENERAL ROUTINE(, add)(real a, real b) COUNTED(a + b)
GENERAL ROUTINE(, mul)(real a, real b) COUNTED(a * b)
GENERAL ROUTINE(, div)(real a, real b) COUNTED(a / b)

static long checked;

static void check(const char *name, real a, real b, real ours, real right)
{
    checked++;
    if (bits_of(ours) != bits_of(right) && !(ours != ours && right != right))
        printf("%s %a %a: %a, not %a\n", name, a, b, ours, right);
}

int main(void)
{
    for (long round = 0; round < 300000; round++) {
        bits x = hard_float(random_bits(), FRACTION, SPARE), y = hard_float(x, FRACTION, SPARE);
        real a = real_of(x), b = real_of(y);
        check("add", a, b, ROUTINE(own_, add)(a, b), a + b);
        check("sub", a, b, ROUTINE(own_, sub)(a, b), a - b);
        check("mul", a, b, ROUTINE(own_, mul)(a, b), a * b);
#ifdef BIT_BY_BIT
        check("div", a, b, ROUTINE(own_, div)(a, b), a / b);
        check("root", a, a, ROOT(own_)(a), ROOT(__builtin_)(a));
#endif
    }
    printf("%.2f\n", (double)handed_on / checked);
}
