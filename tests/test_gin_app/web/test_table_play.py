"""What a person meets while playing at the table, in a real Chromium."""

import re

import pytest
import table_players
from browser_support import (
    LOOSE,
    PHONE,
    SEED,
    after_a_pause,
    card,
    cards_of,
    check_table,
    click_move,
    expect,
    fits,
    play_computer,
    press_twice,
    settled,
)
from table_support import greedy, stacked

from gin_env import Match
from gin_env.cards import NAMES

GIN = stacked("7h 8h 9h Tc Td Ts As 2s 3s 4s", LOOSE.replace("2c", "Kc").replace("2d", "Kd"), "Kh Qs Jd Jc")
ONE_DEAL = "five_deals(deals=1)"


def play_turns(page, match, moves):
    for _ in range(moves):
        move = greedy(match.view(0))
        click_move(page, move)
        match.play(move)
        play_computer(match)


def test_a_match_outlives_its_tab_and_the_server(visit):
    page, match = visit(), Match(seed=SEED)
    play_turns(page, match, 3)
    other = visit.tab(page.context)
    check_table(other, Match(seed=SEED).view(0))
    page.close()
    other.wait_for_function("async () => (await navigator.locks.query()).held.length === 1")
    page = visit.tab(other.context)
    check_table(page, match.view(0))

    visit.restart(rules="classic")
    play_turns(page, match, 1)
    check_table(page, match.view(0))

    visit.stop()
    visit.serve("classic")
    check_table(visit.browse(), match.view(0))


def test_new_match_describes_the_choices_and_asks_before_dropping_one(visit):
    page, match = visit(), Match(seed=SEED)
    page.click("#open-new")
    expect(page.locator("#new-warning")).to_be_hidden()
    expect(page.locator("#new-opponent option:checked")).to_have_text("heuristic (medium)")
    page.select_option("#new-rules", "oklahoma")
    expect(page.locator("#new-summary")).to_contain_text("A spade turned up doubles the deal.")
    page.click("#new-cancel")
    play_turns(page, match, 1)
    page.click("#open-new")
    expect(page.locator("#new-warning")).to_contain_text("Drop it and start another?")
    page.get_by_role("button", name="Keep playing").click()
    check_table(page, match.view(0))
    page.click("#open-new")
    page.get_by_role("button", name="Drop it and deal").click()
    expect(page.locator("#stock-count")).to_have_text("31")


@pytest.mark.parametrize("how", ["touch", "mouse"])
def test_a_double_press_on_a_dialog_does_not_reach_the_card_beneath(visit, how):
    page, match = visit(**PHONE), Match(seed=SEED)
    play_turns(page, match, 1)
    for opener, closer in (("#open-help", "#help-dialog [data-close]"), ("#open-new", "#new-cancel")):
        page.click(opener)
        # Wherever the layout puts the button, this puts it over a card.
        page.evaluate(
            """(closer) => {
              const [button, card] = [closer, "#hand button"].map((each) => document.querySelector(each));
              button.scrollIntoView();
              const [from, to] = [button, card].map((node) => node.getBoundingClientRect());
              const shift = (start, size) => to[start] + to[size] / 2 - from[start] - from[size] / 2;
              button.closest("dialog").style.translate = `${shift("x", "width")}px ${shift("y", "height")}px`;
            }""",
            closer,
        )
        press_twice(page, how, closer)
        expect(page.locator("dialog[open]")).to_have_count(0)
        check_table(page, match.view(0))


def test_a_second_enter_skips_neither_the_result_nor_the_score_sheet(visit):
    page = visit(ONE_DEAL, [GIN])
    click_move(page, "stock")
    page.focus("#knock")
    press_twice(page, "key")
    expect(page.locator("#result h2")).to_have_text("You went gin")
    press_twice(after_a_pause(page), "key")
    after_a_pause(page).keyboard.press("Enter")
    expect(settled(page).locator("#result h2")).to_have_text("You won the match")

    expect(page.locator(".ribbons")).to_contain_text("Against heuristic: 1 won, 0 lost")
    visit.restart()
    page.reload()
    expect(settled(page).locator("#result-download")).to_be_visible()
    page.click("#open-settings")
    expect(page.locator("#results tbody tr > *")).to_have_text(["heuristic", "1", "0", "0"])


def test_the_limit_and_the_doubling_always_show_and_the_sum_is_true_as_written(visit):
    page = visit("oklahoma", [stacked("7h 8h 9h Tc Td Ts As 2s 3s 4s", LOOSE, "7s Kh Qs")], **PHONE)
    for move in ("pass", "stock"):
        click_move(page, move)
        expect(page.get_by_text("knock at 7 or less").first).to_be_visible()
        expect(page.locator("#progress")).to_have_text("Deal 1 doubled")
    page.click("#knock")
    expect(page.locator("#last-turn")).to_contain_text("knock at 7 or less")
    expect(page.locator("#progress")).to_have_text("Deal 1 doubled")
    written = "".join(page.locator("#sum :is(.sign, .term > b)").all_text_contents())
    deadwood, total = map(int, re.fullmatch(r"\((\d+)\+25\)\N{MULTIPLICATION SIGN}2=(\d+)", written).groups())
    assert (deadwood + 25) * 2 == total and fits(page)


@pytest.mark.parametrize("failure", ["no answer", "refused"])
def test_a_failed_request_on_the_computers_turn_never_leaves_the_page_stuck(visit, failure):
    page, match = visit(), Match(seed=SEED)
    fail = (lambda route: route.abort()) if failure == "no answer" else (lambda route: route.fulfill(status=500))
    page.route("**/advance", fail, times=1)
    play_turns(page, match, 2)
    if failure == "refused":
        page.click("#notice-close")
        page.click("#retry")
    expect(page.locator("#stock")).to_have_attribute("aria-disabled", "false")
    check_table(settled(page), match.view(0))
    expect(page.locator("#retry")).to_be_hidden()


def test_throwing_the_spare_card_of_a_gin_hand_asks_first(visit):
    page = visit(decks=[GIN], **PHONE)
    click_move(page, "stock")
    card(page, "Qs").click()
    assert fits(page)
    page.locator("#gin-dialog").get_by_text("Cancel").click()
    expect(page.locator("#prompt")).to_have_text("You have gin!")
    card(page, "Qs").click()
    page.click("#gin-throw")
    expect(page.locator("#hand .card")).to_have_count(10)
    click_move(settled(page), "stock")
    page.locator("#hand .loose").click()
    page.click("#gin-go")
    expect(page.locator("#result h2")).to_have_text("You went gin")


def test_a_hint_player_from_the_command_line_beats_an_earlier_choice(visit):
    def chosen(page, choose=None):
        page.reload()
        settled(page).click("#open-settings")
        if choose:
            page.select_option("#hint-agent", choose)
        return page.input_value("#hint-agent")

    page = visit()
    chosen(page, "simple")
    visit.restart()
    assert chosen(page) == "simple"
    visit.restart(hint="expert", hint_named=True)
    assert chosen(page) == "expert"
    chosen(page, "random")
    assert chosen(page) == "random"


def test_a_player_that_fails_is_reported_with_the_cause_and_the_position(visit):
    visit.serve(
        players=["table_players:Raises", "table_players:NotANumber"],
        opponent="table_players:Raises",
        hint="table_players:NotANumber",
    )
    page = visit.browse()
    page.click("#hint")
    expect(page.locator("#notice")).to_contain_text(re.compile("NotANumber failed in deal 1, move 1: .*NaN"))
    for _ in range(2):
        click_move(page, "stock")
        page.locator("#hand .loose[aria-disabled='false']").last.click()
        settled(page)
    expect(page.locator("#notice")).to_contain_text(
        "Raises failed in deal 1, move 7: RuntimeError: lost count of ?? ??"
    )

    page.click("#mode-watch")
    page.select_option("#new-bottom", "simple")
    page.click("#new-start")
    expect(page.locator("#prompt")).to_contain_text("could not move here")
    expect(page.locator("#notice")).to_contain_text(" ".join(sorted(cards_of(page, "#top-hand"), key=NAMES.index)))


def test_a_long_wait_says_that_it_is_compiling(visit):
    visit.serve(players=["table_players:Compiles"], opponent="table_players:Compiles")
    page = visit.browse()
    click_move(page, "stock")
    page.locator("#hand .loose").last.click()
    try:
        expect(page.locator("#waiting")).to_contain_text("Compiling")
    finally:
        table_players.Compiles.may_finish.set()
    expect(settled(page).locator("#waiting")).to_be_hidden()


def test_the_computers_knock_shows_its_card_and_the_sheet_is_there_during_the_match(visit):
    deck = stacked(LOOSE, "7h 8h 9h Tc Td Ts As 2s 3s Kd", "Js Qs Ah")
    page = visit(decks=[deck], **PHONE)
    for move in ("stock", "discard Qs"):
        click_move(page, move)
    expect(page.locator("#last-turn")).to_contain_text("Computer drew A from the stock and knocked with K")
    page.click("#continue")
    settled(page).click("#open-sheet")
    expect(page.locator("#running-sheet .deal > *")).to_have_text(["Deal 1 knock", "\N{EN DASH}", "59"])
    page.click("#running-sheet .deal td >> nth=0")
    expect(page.locator("#run")).to_be_visible()
    assert sorted(cards_of(page, "#hand")) == sorted(LOOSE.split())


def test_the_focus_stays_in_the_hand_and_the_help_shows_melds(visit):
    page = visit()
    for key in ("s", "ArrowLeft", "Enter"):
        settled(page).keyboard.press(key)
    expect(page.locator("#hand .card")).to_have_count(10)
    expect(settled(page).locator("#hand button:focus-visible")).to_have_count(1)
    page.keyboard.press("?")
    expect(page.locator("#examples .band span")).to_have_text(["set", "run"])


def test_two_checkpoints_of_one_name_get_labels_that_differ_at_once(visit):
    visit.serve(players=[f"runs/a_long_name_of_a_trial_{number}/best.safetensors" for number in (1, 2)])
    page = visit.browse()
    page.click("#open-new")
    labels = page.locator("#new-opponent option").all_text_contents()[-2:]
    assert labels == [f"…trial_{number}/best.safetensors" for number in (1, 2)]
