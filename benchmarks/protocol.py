"""Moves a second through the bot protocol, with the example bot against `simple`: python benchmarks/protocol.py"""

import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import agents
from gin_env import DealResult, Program

MATCHES = 1000
BOT = Program([sys.executable, str(Path(__file__).parents[1] / "examples/stdio_bot.py")])


def own_moves(deals: Sequence[DealResult]) -> int:
    """Seat 0's. Under `five_deals` every turn is two moves."""
    return sum((deal.first + number // 2) % 2 == 0 for deal in deals for number in range(len(deal.moves)))


def main() -> None:
    counts: list[int] = []
    agents.evaluate(BOT, "simple", matches=MATCHES, on_match=lambda deals: counts.append(own_moves(deals)))
    before, start = os.times(), time.perf_counter()
    agents.evaluate(BOT, "simple", matches=MATCHES)
    seconds, after, moves = time.perf_counter() - start, os.times(), sum(counts)
    referee, bot = sum(after[:2]) - sum(before[:2]), sum(after[2:4]) - sum(before[2:4])
    print(f"{moves:,} moves: {moves / seconds:,.0f} a second, {moves / (referee + bot):,.0f} a processor second")
    print(f"processor time a move: referee {1e6 * referee / moves:.0f} us, bot {1e6 * bot / moves:.0f} us")


if __name__ == "__main__":
    main()
