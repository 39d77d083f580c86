/* What the variants share: a driver that prints the distances in a random directed graph. */
#include <stdint.h>
#include <stdio.h>

#define VERTICES 64
#define DEGREE 4
#define UNREACHED UINT16_MAX

typedef struct {
    uint8_t to, length;
} edge;

/* The distance of each vertex from vertex 0. */
void shortest_paths(const edge edges[VERTICES][DEGREE], uint16_t distances[VERTICES]);

int main(void)
{
    static edge edges[VERTICES][DEGREE];
    static uint16_t distances[VERTICES];
    uint32_t seed = 2006;
    for (int from = 0; from < VERTICES; from++)
        for (int i = 0; i < DEGREE; i++) {
            seed = seed * 1664525 + 1013904223;
            /* The first edges make a ring, so that every vertex is reached. */
            edges[from][i] = (edge){(i ? seed >> 24 : from + 1u) % VERTICES, seed >> 16 & 0xFF};
        }
    shortest_paths(edges, distances);
    for (int vertex = 0; vertex < VERTICES; vertex++)
        printf("%u\n", distances[vertex]);
    return 0;
}
