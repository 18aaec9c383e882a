import subprocess
import sys

import numpy as np
from table_support import greedy, stacked

from gin_env import Deal
from gin_env.cards import NAMES
from gin_env.render.table import HEIGHT, WIDTH, render_rgb, render_text

HAND = "As 2s 3s 9d 9c 9h Kd Qc 4h 5h"
OTHER = "2c 4c 6c 8c Tc 2d 4d 6d 8d Td"


def test_text_shows_melds_deadwood_and_known_pickups():
    deal = Deal(deck=stacked(HAND, OTHER, "7h Js"))
    for move in ("stock", "discard Kd", "upcard"):
        deal.play(move)
    assert render_text(deal.view(0)).splitlines() == [
        "Deal 1    Score 0, opponent 0",
        "Opponent: ?? ?? ?? ?? ?? ?? ?? ?? ?? ?? Kd",
        "Stock:    30 cards",
        "Discards: -",
        "Upcard:   7h",
        "Hand:     [As 2s 3s] [9c 9d 9h] 4h 5h Js Qc",
        "Deadwood: 29 (knock limit 10)",
        "Opponent to discard",
    ]


def test_hidden_cards_change_neither_text_nor_picture():
    deck = stacked(HAND, OTHER, "7h")
    reshuffled = deck[:10] + deck[42:] + deck[20:21] + deck[21:42] + deck[10:20]
    one, other = Deal(deck=deck), Deal(deck=reshuffled)
    assert render_text(one.view(0)) == render_text(other.view(0))
    assert np.array_equal(render_rgb(one.view(0)), render_rgb(other.view(0)))
    assert not np.array_equal(render_rgb(one.view(1)), render_rgb(other.view(1)))


def test_every_position_gives_a_fresh_picture_of_one_size():
    deal, pictures = Deal("classic", seed=3), []
    while True:
        pictures.append(render_rgb(deal.view(0)))
        if deal.result:
            break
        deal.play(greedy(deal.view(deal.to_move)))
    assert {(picture.shape, picture.dtype.name) for picture in pictures} == {((HEIGHT, WIDTH, 3), "uint8")}
    assert all(picture.flags.writeable for picture in pictures)
    assert not any(map(np.array_equal, pictures, pictures[1:]))
    assert render_text(deal.view(0)).endswith("The deal is over")


def test_all_cards_look_different():
    from gin_env.render import card_art

    assert len({card_art.face(card).tobytes() for card in NAMES}) == 52
    assert len({card_art.tile(card).tobytes() for card in NAMES}) == 52


def test_pillow_is_loaded_only_for_a_picture():
    code = "import sys, gin_env.render.table; sys.exit('PIL' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
