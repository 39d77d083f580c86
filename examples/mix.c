/* The example in docs/architecture.md. */
unsigned mix(unsigned a, unsigned short b)
{
    return (a << 5 ^ a >> 3) + b;
}
