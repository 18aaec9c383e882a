"""Watching, replaying and reviewing at the table, in a real Chromium."""

import re

import numpy as np
import pytest
from browser_support import PHONE, SEED, cards_of, click_move, expect, fits, open_record, play_computer, settled
from paths import FIXTURES
from table_support import greedy, played_record

import agents
from agents.review import move_values, review_match
from gin_app.web.lobby import ServedRecord
from gin_env import Match, move_text, parse_move
from gin_env.records import Record, RecordWriter

RUNS = ("runs/sweep/learning_rate_0.001/seed_1", "runs/sweep/learning_rate_0.001/seed_2")


def careless_record(seed, players):
    """Seat 0 plays at random."""
    match, careless = Match(seed=seed), agents.load("random", seed=seed)
    while match.result is None:
        view = match.view(match.to_move)
        match.play(greedy(view) if match.to_move else careless.act(view))
    return Record.of(match.rules, players, match.deals)


@pytest.fixture(scope="module")
def records(browser):
    return [careless_record(1, RUNS), played_record(seed=2, players=RUNS[::-1]), careless_record(3, RUNS)]


@pytest.fixture
def replay(visit, records, tmp_path):
    """Serves the records as `replay --browser` does."""
    with RecordWriter(tmp_path / "games.jsonl") as writer:
        for record in records:
            writer.write(record)
    visit.serve(record=ServedRecord(writer.path, len(records)))
    return visit


def at(page, match, deal, move):
    expect(page).to_have_url(re.compile(f"match={match}&deal={deal}&move={move}$"))


def figure(text):
    return float(text.replace("\N{MINUS SIGN}", "-"))


def test_the_list_of_matches_sorts_and_opens_one_and_its_sheet_opens_a_deal(replay, records):
    page = replay.browse(**PHONE)
    expect(page.locator("#score-label, #rival-label")).to_have_text(["…seed_1", "…seed_2"])
    page.click("#open-matches")
    expect(page.locator("#matches-note")).to_contain_text("Points lost is")
    rows = []
    for number, record in enumerate(records, 1):
        own = record.players.index(RUNS[0])
        totals, lost = record.result.totals, review_match(record).points_lost
        winner = record.players[record.result.winner][-1]
        rows.append([number, winner, totals[own] - totals[1 - own], round(lost[own], 1), round(lost[1 - own], 1)])

    def shown():
        cells = [row.locator("> *").all_text_contents() for row in page.locator("#matches tbody tr").all()]
        return [[int(number), winner[-1], *map(figure, rest)] for number, winner, *rest in cells]

    assert shown() == rows and fits(page)
    for column, falling in ((2, False), (2, True), (3, True)):
        page.locator("#matches thead button").nth(column).click()
        assert shown() == sorted(rows, key=lambda row: row[column], reverse=falling)
    page.locator("#matches tbody tr").last.click()
    at(page, 2, 1, 1)
    page.click("#open-sheet")
    page.locator("#running-sheet .deal").nth(3).click()
    at(page, 2, 4, 1)


def test_mistakes_are_marked_found_and_filtered_and_the_curve_follows_the_values(replay, records):
    page, review = replay.browse(), review_match(records[0])
    first = [move for move in review.moves if move.deal == 1]
    expect(page.locator("#moves .mistake .number")).to_have_text([str(move.move) for move in first if move.mistake])
    for seat in (0, 1):
        values = [move.value * (-1 if seat else 1) for move in first if move.seat == seat]
        points = records[0].deals[0].points
        heights = [float(pair.split(",")[1]) for pair in page.get_attribute(f"#curve .seat-{seat}", "points").split()]
        assert np.corrcoef([*values, points[0] - points[1]], heights)[0, 1] == pytest.approx(-1)

    page.select_option("#seat-filter", "0")
    expect(page.locator("#moves .number")).to_have_text([str(move.move) for move in first if move.seat == 0])
    own = [move for move in review.moves if move.mistake and move.seat == 0 and (move.deal, move.move) > (1, 1)]
    into_next_deal = next(index for index, move in enumerate(own) if move.deal > 1)
    for move in own[: into_next_deal + 1]:
        page.keyboard.press("m")
        at(page, 1, move.deal, move.move)
    expect(page.locator("#moves [aria-current]")).to_contain_text("Mistake: better to")


def test_each_figure_names_its_owner_and_stands_beside_the_moves_cost(replay, records):
    page, adviser = replay.browse(), agents.load("heuristic")
    index, view = next(
        (index, view)
        for index, (_, view, played) in enumerate(records[0].decisions())
        if view.phase == "discard" and played != move_text(adviser.act(view))
    )
    page.locator("#position").fill(str(index))
    expect(page.locator("#preferred")).to_contain_text("heuristic gives that 0%, and would")
    expect(page.locator("#played")).not_to_contain_text("%")
    expect(page.locator(".badge .cost")).to_have_count(len(view.legal_moves()))
    values = move_values(view)
    for move in view.legal_moves():
        loss = np.nanmax(values) - values[parse_move(move)]
        shown = figure(page.text_content(f'.badge[data-move="{move}"] .cost'))
        assert shown == pytest.approx(-loss, abs=0.051 if loss < 9.9 else 0.51)


def test_the_address_holds_the_position_and_a_click_copies_it_as_python(replay, records):
    page = replay.browse(permissions=["clipboard-read", "clipboard-write"])
    page.goto(f"{replay.address}#match=2&deal=2&move=4")
    expect(page.locator("#progress")).to_have_text("Deal 2 of 5")
    page.click("#step")
    at(page, 2, 2, 5)
    replay.restart(record=replay.lobby.record)
    page = replay.tab(page.context, page.url)
    page.click("#copy-python")
    expect(page.locator("#copy-python")).to_have_text("Copied")
    copied = {}
    exec(page.evaluate("navigator.clipboard.readText()"), copied)
    assert copied["view"] == list(records[1].decisions())[len(records[1].deals[0].moves) + 4][1]

    page.goto(f"{replay.address}#match=9")
    expect(page.locator("#notice")).to_contain_text("match must be from 1 to 3")


def test_the_keys_do_what_the_help_says_whatever_was_clicked_last(replay):
    page = replay.browse(pace="slow")
    page.select_option("#hands", "")
    for control in ("#step", "#position", "#hands", "#adviser", "#match", "#mode-replay", "#moves button"):
        page.locator("#position").fill("3")
        page.locator(control).first.focus()
        for key, move in (("ArrowLeft", 3), ("ArrowRight", 4)):
            page.keyboard.press(key)
            at(page, 1, 1, move)
        for label in ("Pause", "Play"):
            page.keyboard.press(" ")
            expect(page.locator("#run")).to_have_text(label)
        assert [page.input_value(each) for each in ("#hands", "#adviser")] == ["", "heuristic"]


def test_nothing_names_a_card_of_a_hidden_hand(replay, records):
    page = replay.browse()
    expect(page.locator("#moves .mistake").first).to_be_visible()
    page.select_option("#hands", "")
    named = page.locator(".stage :is([data-card], [data-chip])")
    public = set()
    for _, (_, view, _) in zip(range(min(8, len(records[0].deals[0].moves))), records[0].decisions(), strict=False):
        public.update(view.pile)
        assert set(named.evaluate_all("all => all.map((node) => node.dataset.card ?? node.dataset.chip)")) <= public
        page.keyboard.press("ArrowRight")


def test_a_picture_is_not_taken_for_a_badly_saved_record(visit):
    page = visit()
    page.click("#mode-replay")
    page.set_input_files("#replay-file", FIXTURES / "run_v1/curve.png")
    expect(page.locator("#notice")).to_contain_text("is a PNG picture, not a match record")


def test_a_wash_is_announced_as_it_nears(visit, tmp_path):
    match = Match(seed=SEED)
    while not match.deals:
        match.play("stock")
        match.play(match.legal_moves()[0])
    with RecordWriter(tmp_path / "wash.jsonl") as writer:
        writer.write_match(match.rules, ("a", "b"), match.deals)
    page = open_record(visit(), writer.path)
    for before_end, warning in (
        (10, ""),
        (6, "A wash is near: 3 draws left."),
        (1, re.compile("^Last turn")),
    ):
        page.locator("#position").fill(str(len(match.deals[0].moves) - before_end))
        expect(page.locator("#wash-near")).to_have_text(warning)


def test_a_person_sees_costs_in_hints_and_can_open_their_three_costliest_moves(visit):
    rules = "five_deals(deals=1)"
    page, match = visit(rules), Match(rules, seed=SEED)
    page.click("#hint")
    expect(page.locator(".spot .cost")).to_have_count(2)
    page.click("#hint")
    while match.result is None:
        move = next(move for move in match.legal_moves() if move != "upcard")
        click_move(page, move)
        match.play(move)
        play_computer(match)
    page.click("#continue")
    review = review_match(Record.of(rules, ("a", "b"), match.deals))
    worst = review.costliest(0)
    assert len(worst) == 3
    expect(page.locator("#costliest b")).to_have_text([f"{move.cost:.1f} points" for move in worst])
    page.locator("#costliest button").nth(1).click()
    at(page, 1, 1, worst[1].move)
    assert sorted(cards_of(page, "#hand")) == sorted(review.view(worst[1]).hand)
    page.click("#mode-play")
    expect(settled(page).locator("#costliest button")).to_have_count(3)
