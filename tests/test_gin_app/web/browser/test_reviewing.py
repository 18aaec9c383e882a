"""Watching, replaying and reviewing at the table, in a real Chromium."""

import re

import numpy as np
import pytest
from browser_support import (
    ONE_DEAL,
    PHONE,
    SEED,
    at,
    cards_of,
    click_move,
    cut_names,
    expect,
    fits,
    open_record,
    play_computer,
    settled,
    write_records,
)
from paths import FIXTURES
from table_support import greedy, played_record

import agents
from agents.review import MISTAKE, move_costs, review_match
from gin_app.web.record_files import RecordFile
from gin_env import Match, move_text, parse_move
from gin_env.records import Record, RecordWriter

pytestmark = pytest.mark.slow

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
    return [careless_record(5, RUNS), played_record(seed=2, players=RUNS[::-1]), careless_record(3, RUNS)]


@pytest.fixture
def replay(visit, records, tmp_path):
    """Serves the records as `replay --browser` does."""
    visit.serve(record=RecordFile.at(write_records(tmp_path / "games.jsonl", *records)), hint="heuristic")
    return visit


def figure(text):
    return float(text.replace("\N{MINUS SIGN}", "-"))


def test_the_list_of_matches_sorts_and_opens_one_and_its_sheet_opens_a_deal(replay, records):
    page = replay.browse(**PHONE)
    expect(page.locator("#score-label, #rival-label")).to_have_text(RUNS)
    assert set(cut_names(page)) == set(RUNS)
    ends = ".scoreboard .name > :last-child"
    expect(page.locator(ends)).to_have_text(["seed_1", "seed_2"])
    assert cut_names(page, ends) == []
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


def most_chance_lost(review, seat):
    return sorted(review.costliest(seat, len(review.moves)), key=lambda move: -move.match_cost)[:3]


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
    expect(page.locator("#moves [aria-current]")).to_contain_text("Mistake: better")

    page.fill("#match", "2")
    page.press("#match", "Enter")
    at(page, 2, 1, 1)
    assert set(page.locator("#moves .name").all_text_contents()) == {RUNS[0]} == {records[1].players[1]}
    review = review_match(records[1])
    page.click("#open-costliest")
    for seat in (0, 1):
        costs = [f"{move.cost:.1f} points" for move in most_chance_lost(review, seat)]
        expect(page.locator(f'#costliest-body [data-seat="{seat}"] b')).to_have_text(costs)
    page.click('#costliest-body [data-seat="1"] button >> nth=0')
    worst = most_chance_lost(review, 1)[0]
    at(page, 2, worst.deal, worst.move)
    expect(page.locator(".badge.preferred")).to_have_attribute("data-move", worst.advised)


def test_each_figure_names_its_owner_and_stands_beside_the_moves_cost(replay, records):
    page, adviser = replay.browse(), agents.load("heuristic")
    index, view = next(
        (index, view)
        for index, (_, view, played) in enumerate(records[0].decisions())
        if view.phase == "discard" and played != move_text(adviser.act(view))
    )
    page.locator("#position").fill(str(index))
    expect(page.locator("#preferred")).to_contain_text("heuristic would throw")
    expect(page.locator("#played")).not_to_contain_text("%")
    expect(page.locator(".badge .cost")).to_have_count(len(view.legal_moves()))
    costs = move_costs(view)
    for move in view.legal_moves():
        loss = costs.points[parse_move(move)]
        text = page.text_content(f'.badge[data-move="{move}"] .cost')
        assert (text == "best") == (loss == 0)
        shown = 0 if text == "best" else figure(text)
        assert shown == pytest.approx(-loss, abs=0.051 if loss < 9.9 else 0.51)


def test_a_move_that_pays_points_to_win_the_match_is_the_best_move_and_no_mistake(visit, tmp_path):
    def trades(record):
        for move in (review := review_match(record)).moves:
            if move.cost >= MISTAKE and move.match_cost == 0 and not move.harmful:
                costs = move_costs(review.view(move))
                if costs.advised == parse_move(move.played):
                    yield record, move, costs.chances[costs.most_points]

    record, move, gained = next(found for seed in range(40) for found in trades(played_record("eaai", seed)))
    visit.serve(record=RecordFile.at(write_records(tmp_path / "games.jsonl", record)))
    page = visit.browse()
    page.goto(f"{visit.address}#deal={move.deal}&move={move.move}")
    trade = f"pays {move.cost:.1f} points for {gained:.0%} winning chance"
    expect(page.locator("#legend")).to_contain_text(trade)
    expect(page.locator("#preferred")).to_have_text("The review agrees")
    expect(page.locator(".badge.best.preferred")).to_have_attribute("data-move", move.played)
    expect(page.locator("#moves [aria-current] small")).to_have_text("No mistake at this score")


def test_the_address_holds_the_position_and_a_click_copies_it_as_python(replay, records):
    page = replay.browse(permissions=["clipboard-read", "clipboard-write"])
    page.goto(f"{replay.address}#match=2&deal=2&move=4")
    expect(page.locator("#progress")).to_have_text("Deal 2 of 5")
    page.click("#step")
    at(page, 2, 2, 5)
    replay.serve(record=replay.lobby.record)
    page = replay.tab(page.context, page.url)
    page.click("#copy-python")
    expect(page.locator("#copy-python")).to_have_text("Copied")
    copied = {}
    exec(page.evaluate("navigator.clipboard.readText()"), copied)
    assert copied["view"] == list(records[1].decisions())[len(records[1].deals[0].moves) + 4][1]

    page.goto(f"{replay.address}#match=9")
    expect(page.locator("#notice")).to_contain_text("match must be from 1 to 3")
    page.click("#step")
    expect(page.locator("#notice")).to_be_hidden()


def test_a_record_that_has_changed_is_named_and_never_opens_another_game_unannounced(replay, records, tmp_path):
    page, path = replay.browse(), tmp_path / "games.jsonl"
    expect(page.locator("#record-name")).to_have_text("games.jsonl")
    page.click("#next-deal")
    at(page, 1, 2, 1)
    address = page.url
    page.click("#open-matches")
    expect(page.locator("#matches-note")).to_contain_text("Points lost is")
    write_records(path, *records[::-1])
    page.locator("#matches tbody tr").last.click()
    expect(page.locator("#notice-text")).to_have_text("games.jsonl has changed since it was opened.")
    path.unlink()
    page.click("#next-deal")
    expect(page.locator("#notice-text")).to_have_text("games.jsonl has been moved or deleted since it was opened.")

    replay.serve(record=RecordFile.at(write_records(tmp_path / "other.jsonl", records[1])))
    page.click("#next-deal")
    expect(page.locator("#notice-text")).to_have_text("games.jsonl has changed, or this server does not have it.")
    page = replay.tab(page.context, address)
    expect(page.locator("#replay-wanted")).to_contain_text("a record that has changed, or that this server does not")
    page.set_input_files("#replay-file", write_records(path, *records))
    expect(page).to_have_url(address)

    replay.serve()
    page.click("#next-deal")
    expect(page.locator("#progress")).to_have_text("Deal 3 of 5")
    expect(page.locator("#notice")).to_be_hidden()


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


def test_nothing_shows_a_hidden_hand_or_what_is_to_come(replay, records):
    page = replay.browse()
    expect(page.locator("#moves .mistake").first).to_be_visible()
    page.select_option("#hands", "")
    named = page.locator(".stage :is([data-card], [data-chip])")
    public = set()
    for _, (_, view, _) in zip(range(min(8, len(records[0].deals[0].moves))), records[0].decisions(), strict=False):
        public.update(view.pile)
        assert set(named.evaluate_all("all => all.map((node) => node.dataset.card ?? node.dataset.chip)")) <= public
        page.keyboard.press("ArrowRight")

    page.click("#next-deal")
    page.select_option("#hands", "1")
    at(page, 1, 2, 1)
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowRight")
    assert records[0].deals[1].first == 1 and len(records[0].deals[1].moves) > 4
    expect(page.locator("#played")).to_have_text(f"Next: {RUNS[0]} to move")
    expect(page.locator("#moves .number")).to_have_text(["1", "2"])
    expect(page.locator("#copy-python:disabled, #open-costliest:disabled")).to_have_count(2)
    assert len(page.get_attribute("#curve .seat-1", "points").split()) == 2
    expect(page.locator("#curve :is(.seat-0, .result)")).to_have_count(0)
    page.click("#open-sheet")
    expect(page.locator("#running-sheet .total td")).to_have_text([str(each) for each in records[0].deals[0].points])


def test_watch_can_start_with_a_hand_hidden_and_remembers_its_choices(visit):
    page = visit(pace="slow")
    choices = {"#new-rules": "seven_card", "#new-bottom": "simple", "#new-opponent": "expert", "#new-hands": "0"}
    page.click("#mode-watch")
    for select, value in choices.items():
        page.select_option(select, value)
    page.click("#new-start")
    page.click("#run")
    assert (page.locator("#top-hand .back").count(), cards_of(page, "#top-hand")) == (7, [])
    page.click("#open-new")
    for select, value in choices.items():
        expect(page.locator(f"dialog[open] {select}")).to_have_value(value)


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
        expect(page.locator("#legend:visible")).to_contain_text("expected points lost")
    page.click("#step")
    expect(page.locator("#wash")).to_contain_text("the stock ran down to 2 cards")


def test_a_person_sees_costs_in_hints_and_can_open_their_three_costliest_moves(visit):
    rules = ONE_DEAL
    page, match = visit(rules), Match(rules, seed=SEED)
    page.click("#hint")
    expect(page.locator(".spot .cost")).to_have_count(2)
    expect(page.locator("#prompt")).to_contain_text("The review would")
    expect(page.locator(".spot .preferred")).to_have_text("best")
    page.click("#hint")
    while match.result is None:
        move = next(move for move in match.legal_moves() if move != "upcard")
        click_move(page, move)
        match.play(move)
        play_computer(match)
    page.click("#continue")
    review = review_match(Record.of(rules, ("a", "b"), match.deals))
    worst = most_chance_lost(review, 0)
    assert len(worst) == 3
    expect(page.locator("#costliest b")).to_have_text([f"{move.cost:.1f} points" for move in worst])
    expect(page.locator("#costliest small")).to_have_text([f"{move.match_cost:.0%} winning chance" for move in worst])
    page.locator("#costliest button").nth(1).click()
    at(page, 1, 1, worst[1].move)
    assert sorted(cards_of(page, "#hand")) == sorted(review.view(worst[1]).hand)
    expect(page.locator(".badge.preferred")).to_have_attribute("data-move", worst[1].advised)
    expect(page.locator("#score-label")).to_have_text("You")
    visit.serve()
    page.click("#step")
    expect(page.locator("#legend")).to_contain_text("expected points lost")
    page.go_back()
    expect(settled(page).locator("#costliest button:visible")).to_have_count(3)
    expect(page.locator("#costliest")).to_contain_text("expected to lose against the best move")
    expect(page.locator("#costliest")).not_to_contain_text("close call")

    better = """async (moves) => {
      const { betterMove } = await import("./words.js");
      const { html } = await import("./dom.js");
      return moves.map(([played, advised]) => html("p", {}, betterMove({ played, advised })).textContent);
    }"""
    pairs = [["knock 7c", "discard 7c"], ["knock 7c", "discard 9c"], ["discard 7c", "knock 7c"]]
    said = ["better not to knock", "better not to knock, and to throw 9", "better to knock with it"]
    assert page.evaluate(better, pairs) == said
