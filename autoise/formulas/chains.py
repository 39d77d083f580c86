"""Addition chains, for multiples and for powers."""

from collections.abc import Collection

Chain = list[tuple[int, int]]
"""Each step adds two earlier numbers."""

_MAX_SEARCHED = 1024
_WORK = 50_000
_WINDOWS = range(1, 7)


def cheapest_chain(target: int, known: Collection[int], doubling: float, adding: float) -> Chain:
    """The numbers in `known`, which include 1, are free. Large targets get a sliding window."""
    best = min(
        (windowed_chain(target, known, width) for width in _WINDOWS),
        key=lambda chain: chain_cost(chain, doubling, adding),
    )
    least, work = chain_cost(best, doubling, adding), _WORK

    def extend(have: list[int], last: int, chain: Chain, cost: float) -> None:
        nonlocal best, least, work
        work -= 1
        steps_left = ((target - 1) // last).bit_length()
        if cost + steps_left * min(doubling, adding) >= least or work < 0:
            return
        if last == target:
            best, least = chain, cost
        for other in sorted((n for n in have if n <= min(last, target - last)), reverse=True):
            price = doubling if other == last else adding
            extend([*have, last + other], last + other, [*chain, (last, other)], cost + price)

    if target <= _MAX_SEARCHED:
        for start in sorted((n for n in known if n <= target), reverse=True):
            extend([*known], start, [], 0)
    return best


def chain_cost(chain: Chain, doubling: float, adding: float) -> float:
    return sum(doubling if a == b else adding for a, b in chain)


def windowed_chain(target: int, known: Collection[int], width: int) -> Chain:
    """A width of one gives the binary chain."""
    ways = {2: (1, 1)} | {odd: (odd - 2, 2) for odd in range(3, 1 << width, 2)}
    chain: Chain = []
    needed = {target}
    while unknown := [number for number in needed if number not in known]:
        number = max(unknown)
        if number in ways:
            step = ways[number]
        elif number % 2:
            window = number % (1 << width)
            step = (number - window, window)
        else:
            step = (number // 2, number // 2)
        chain.append(step)
        needed = {*unknown, *step} - {number}
    return chain[::-1]
