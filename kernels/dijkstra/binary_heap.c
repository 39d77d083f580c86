/* Keeps the open vertices in a binary heap. A vertex whose distance falls is entered again. */
#include "dijkstra.h"

/* An entry has the distance above the vertex, so one comparison orders two. */
static void push(uint32_t *heap, unsigned size, uint32_t entry)
{
    unsigned at = size;
    for (; at && heap[(at - 1) / 2] > entry; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = entry;
}

/* `size` is that which is left. */
static uint32_t pop(uint32_t *heap, unsigned size)
{
    uint32_t top = heap[0], last = heap[size];
    unsigned at = 0;
    for (unsigned child = 1; child < size; at = child, child = 2 * at + 1) {
        child += heap[child + 1] < heap[child];
        if (last <= heap[child])
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return top;
}

void shortest_paths(const edge edges[VERTICES][DEGREE], uint16_t distances[VERTICES])
{
    uint32_t heap[VERTICES * DEGREE];
    for (int vertex = 0; vertex < VERTICES; vertex++)
        distances[vertex] = UNREACHED;
    heap[0] = distances[0] = 0;
    for (unsigned size = 1; size;) {
        uint32_t entry = pop(heap, --size), least = entry >> 8, nearest = entry & 0xFF;
        if (least > distances[nearest])
            continue;
        for (int i = 0; i < DEGREE; i++) {
            edge next = edges[nearest][i];
            if (least + next.length < distances[next.to]) {
                distances[next.to] = least + next.length;
                push(heap, size++, (least + next.length) << 8 | next.to);
            }
        }
    }
}
