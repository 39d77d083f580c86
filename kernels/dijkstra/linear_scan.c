/* Finds the nearest open vertex by looking at them all. */
#include "dijkstra.h"

void shortest_paths(const edge edges[VERTICES][DEGREE], uint16_t distances[VERTICES])
{
    /* The distance of each vertex whose edges are still to be followed. */
    uint16_t open[VERTICES];
    for (int vertex = 0; vertex < VERTICES; vertex++)
        open[vertex] = distances[vertex] = UNREACHED;
    open[0] = distances[0] = 0;
    for (;;) {
        unsigned nearest = 0, least = UNREACHED;
        for (int vertex = 0; vertex < VERTICES; vertex++)
            if (open[vertex] < least) {
                least = open[vertex];
                nearest = vertex;
            }
        if (least == UNREACHED)
            return;
        open[nearest] = UNREACHED;
        for (int i = 0; i < DEGREE; i++) {
            edge next = edges[nearest][i];
            if (least + next.length < distances[next.to])
                open[next.to] = distances[next.to] = least + next.length;
        }
    }
}
