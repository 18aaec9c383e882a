"""What a person meets while playing at the table, in a real Chromium."""

import re

import pytest
import table_players
from browser_support import (
    GIN,
    LOOSE,
    ONE_DEAL,
    PHONE,
    SEED,
    after_a_pause,
    card,
    cards_of,
    check_table,
    click_move,
    cut_names,
    expect,
    fits,
    play_computer,
    play_turns,
    press_twice,
    settled,
)
from table_support import greedy, stacked

import agents
from agents.review import move_costs
from gin_env import Match, move_text, parse_move
from gin_env.cards import NAMES

pytestmark = pytest.mark.slow

KNOCKS = stacked("7h 8h 9h Tc Td Ts As 2s 3s Ad", LOOSE, "Js 5h")


def test_new_match_describes_the_choices_and_offers_only_players_that_know_the_size(visit):
    visit.serve()
    page = visit.browse(**PHONE)
    page.click("#open-new")
    expect(page.locator("#new-opponent option:checked")).to_have_text("heuristic (medium)")
    page.select_option("#new-opponent", label="pretrained-v2 (hardest)")
    page.select_option("#new-rules", "oklahoma")
    expect(page.locator("#new-summary")).to_contain_text("A spade turned up doubles the deal.")
    page.select_option("#new-rules", "tiny")
    able = ["random", "simple", "heuristic", "expert", "search"]
    expect(page.locator("#new-opponent option")).to_have_text([re.compile(f"^{name} ") for name in able])
    page.click("#new-start")
    expect(page.locator("#hand .card")).to_have_count(3)
    page.click("#hint")
    expect(page.locator("#prompt")).to_contain_text("expert would")
    page.click("#hint")

    match = Match("tiny", seed=SEED)
    while match.result is None:
        deals = len(match.deals)
        play_computer(match, "expert")
        while len(match.deals) == deals:
            move = greedy(match.view(0))
            click_move(page, move)
            match.play(move)
            if len(match.deals) == deals:
                play_computer(match, "expert")
        after_a_pause(page).click("#continue")
        settled(page)
    expect(page.locator("#sheet .total td")).to_have_text([str(total) for total in match.result.totals])
    expect(page.locator("#costliest")).to_be_hidden()
    after_a_pause(page).click("#sheet .deal >> nth=0")
    expect(page.locator("#review-note")).to_contain_text("no move values for these rules")
    expect(page.locator("#adviser option")).to_have_text(["Nobody", *able])
    expect(page.locator("#preferred")).to_contain_text("expert")
    expect(page.locator("#notice")).to_be_hidden()


def test_where_the_review_has_no_values_the_strongest_agent_gives_the_hints(visit):
    page = visit("eaai(gin_bonus=150)")
    page.click("#hint")
    expect(page.locator("#prompt")).to_contain_text("pretrained-v3 would")


def test_a_second_press_of_k_is_ignored_and_a_card_whose_hint_says_knock_asks_first(visit):
    visit.serve(decks=[KNOCKS], hint="heuristic")
    page = visit.browse()
    click_move(page, "stock")
    press_twice(page, "k")
    expect(page.locator("#prompt")).to_have_text("Choose the card to knock with.")
    card(page, "Tc").click(force=True)
    expect(page.locator("#notice")).to_contain_text("too much deadwood")
    page.keyboard.press("Escape")
    expect(page.locator("#notice")).to_be_hidden()

    page.click("#hint")
    expect(card(page, "5h").locator(".knocks.preferred")).to_be_visible()
    card(page, "5h").click()
    expect(page.locator("#throw-title")).to_have_text("Knock, or throw?")
    page.click("#throw-not")
    expect(page.locator("#result h2")).to_have_text("You knocked")


def test_a_hint_gives_the_agents_own_probabilities_and_names_the_source_of_each_figure(visit):
    visit.serve("eaai", hint="pretrained-v2", opponent="pretrained-v2")
    page, view = visit.browse(**PHONE), Match("eaai", seed=SEED).view(0)
    page.click("#hint")
    chances = agents.load("pretrained-v2").probabilities(view)
    assert 0.005 < chances[parse_move("pass")] < 0.995
    for move in ("pass", "upcard"):
        expect(page.locator(f"#{move} .chance")).to_have_text(f"{chances[parse_move(move)]:.0%}")
    best = move_text(move_costs(view).advised)
    expect(page.locator(f"#{best} .cost")).to_have_text("best")
    expect(page.locator("#legend")).to_have_text(
        re.compile(f"Percentages: pretrained-v2. Points lost: the review, whose best move is to (take the )?{best}")
    )
    assert cut_names(page) == []


def test_dialogs_follow_a_deal_that_the_computer_ends_and_enter_goes_on(visit):
    page = visit(decks=[stacked(LOOSE, "7h 8h 9h Tc Td Ts As 2s 3s Kd", "Js Qs Ah")], **PHONE)
    click_move(page, "stock")
    held = []
    page.route("**/advance", lambda route: held.append(route), times=1)
    card(page, "Qs").click()
    page.click("#open-sheet")
    expect(page.locator("#sheet-body")).to_have_text("No deal is finished yet.")
    while not held:
        page.wait_for_timeout(10)
    held[0].continue_()
    expect(page.locator("#running-sheet .deal > *")).to_have_text(["Deal 1 knock", "\N{EN DASH}", "59"])
    page.keyboard.press("Escape")
    expect(page.locator("#last-turn")).to_contain_text("Computer drew A from the stock and knocked with K")
    expect(page.locator("#continue")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("#progress")).to_have_text("Deal 2 of 5")

    settled(page).click("#open-sheet")
    page.click("#running-sheet .deal td >> nth=0")
    expect(page.locator("#run")).to_be_visible()
    assert sorted(cards_of(page, "#hand")) == sorted(LOOSE.split())


@pytest.mark.parametrize("how", ["touch", "mouse"])
def test_a_double_press_on_a_dialog_does_not_reach_the_card_beneath(visit, how):
    page, match = visit(**PHONE), Match(seed=SEED)
    play_turns(page, match, 1)
    for opener, closer in (("#open-help", "#help-dialog [data-close]"), ("#open-new", "#new-cancel")):
        page.click(opener)
        expect(page.locator(closer)).to_be_visible()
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
    press_twice(page, "Enter")
    expect(page.locator("#result h2")).to_have_text("You went gin")
    press_twice(after_a_pause(page), "Enter")
    after_a_pause(page).keyboard.press("Enter")
    expect(settled(page).locator("#result h2")).to_have_text("You won the match")

    expect(page.locator(".ribbons")).to_contain_text("Against heuristic: 1 won, 0 lost")
    visit.serve()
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
    page.click("#open-sheet")
    expect(page.locator("#running-sheet .deal th")).to_have_text("Deal 1 gin, doubled")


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
    expect(page.locator("#retry:visible, #notice:visible")).to_have_count(0)


def test_throwing_the_spare_card_of_a_gin_hand_asks_first(visit):
    page = visit(decks=[GIN], **PHONE)
    click_move(page, "stock")
    card(page, "Qs").click()
    assert fits(page)
    page.locator("#throw-dialog").get_by_text("Cancel").click()
    expect(page.locator("#prompt")).to_have_text("You have gin!")
    card(page, "Qs").click()
    page.click("#throw-anyway")
    expect(page.locator("#hand .card")).to_have_count(10)
    click_move(settled(page), "stock")
    page.locator("#hand .loose").click()
    page.click("#throw-not")
    expect(page.locator("#result h2")).to_have_text("You went gin")


def test_a_plain_knock_can_be_played_beside_gin(visit):
    page = visit(decks=[GIN], **PHONE)
    click_move(page, "stock")
    card(page, "Qs").click()
    expect(page.locator("#throw-knock")).to_be_hidden()
    page.locator("#throw-dialog").get_by_text("Cancel").click()
    card(page, "As").click()
    assert fits(page)
    page.click("#throw-knock")
    expect(page.locator("#result h2")).to_have_text("You knocked")


def test_a_hint_player_from_the_command_line_beats_an_earlier_choice(visit):
    def chosen(page, choose=None):
        page.reload()
        settled(page).click("#open-settings")
        if choose:
            page.select_option("#hint-agent", choose)
        return page.input_value("#hint-agent")

    page = visit()
    chosen(page, "simple")
    visit.serve()
    assert chosen(page) == "simple"
    visit.serve(hint="expert")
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
        "Raises failed in deal 1, move 7. The cause may name its cards, so only the terminal has it."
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


def test_the_focus_stays_in_the_hand_and_the_help_shows_melds(visit):
    page = visit()
    for key in ("s", "ArrowLeft", "Enter"):
        settled(page).keyboard.press(key)
    expect(page.locator("#hand .card")).to_have_count(10)
    expect(settled(page).locator("#hand button:focus-visible")).to_have_count(1)
    page.keyboard.press("?")
    expect(page.locator("#examples .band span")).to_have_text(["set", "run"])


def test_players_are_offered_by_their_whole_names_and_a_program_by_its_file(visit):
    runs = [f"a_long_name_of_a_trial_{number}/best.safetensors" for number in (1, 2)]
    program = "run:python -u /home/someone/a/long/way/down/to/the/folder/my_bot.py --depth 3"
    visit.serve(players=[*(f"runs/{run}" for run in runs), program])
    page = visit.browse()
    page.click("#open-settings")
    assert page.locator("#hint-agent option").all_text_contents()[-4:] == ["pretrained-v3", *runs, "my_bot.py"]
