"""How tabs, browsers and restarts share a person's matches, in a real Chromium."""

import pytest
from browser_support import SEED, check_table, click_move, expect, play_turns, settled

from gin_env import Match

pytestmark = pytest.mark.slow

DIARIST = "table_players:Diarist"


def start_another(page):
    page.click("#open-new")
    page.click("#new-start")
    expect(page.locator("#stock-count")).to_have_text("31")


def test_a_match_that_is_open_elsewhere_is_never_dropped(visit):
    visit.serve()
    page, match = visit.browse(script="delete Navigator.prototype.locks"), Match(seed=SEED)
    play_turns(page, match, 3)
    other = visit.tab(page.context)
    check_table(other, Match(seed=SEED).view(0))
    other.get_by_role("button", name="Go on").click()
    expect(other.locator("#notice")).to_be_hidden()
    expect(other.locator("#stock-count")).to_have_text(str(match.view(0).stock_size))
    check_table(settled(other), match.view(0))
    other.click("#open-new")
    expect(other.locator("#new-kept")).to_have_text("Your match (deal 1, 0 to 0) stays under Saved matches.")
    other.click("#new-cancel")
    start_another(other)
    other.click("#open-new")
    other.click("#open-saved")
    other.get_by_role("button", name="Remove").click()
    expect(other.locator("dialog[open]")).to_have_count(0)
    assert visit.lobby.unfinished() == []

    visit.serve("classic")
    play_turns(page, match, 1)
    page.reload()
    check_table(settled(page), match.view(0))
    assert len(visit.lobby.unfinished()) == 1


def test_the_matches_of_closed_windows_are_offered_in_a_new_one(visit):
    page, match = visit(), Match(seed=SEED)
    play_turns(page, match, 2)
    start_another(page)
    click_move(page, "upcard")
    page.context.close()
    page = visit.browse()
    expect(page.locator("#notice-text")).to_have_text("You have 2 unfinished matches.")
    page.click("#notice-action")
    expect(page.locator("#saved .go-on")).to_contain_text(["five deals, deal 1, 0 to 0"] * 2)
    page.click("#saved .go-on >> nth=1")
    expect(page.locator("#stock-count")).to_have_text(str(match.view(0).stock_size))
    check_table(settled(page), match.view(0))


def test_a_match_waits_for_an_opponent_that_a_restart_left_out(visit):
    visit.serve(players=[DIARIST], opponent=DIARIST)
    page = visit.browse()
    click_move(page, "stock")
    visit.serve()
    explained = f"Your match is saved, but its opponent, {DIARIST}, was not named on the command line."
    throw = page.locator("#hand .loose").last
    for again in (throw.click, lambda: page.click("#notice-action"), page.reload):
        again()
        expect(settled(page).locator("#notice:visible")).to_contain_text(explained)

    visit.serve(players=[DIARIST])
    page.click("#notice-action")
    expect(page.locator("#top-note")).to_have_text(DIARIST)
    expect(page.locator("#hand .card")).to_have_count(11)
