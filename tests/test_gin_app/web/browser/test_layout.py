"""What must be in sight, and must not overlap, on screens of four sizes."""

import pytest
from browser_support import LOOSE, click_move, expect, measure
from table_support import greedy, stacked

pytestmark = pytest.mark.slow

SIZES = [(360, 640), (640, 360), (1024, 640), (1280, 800)]
IN_SIGHT = """(node) => {
  const box = node.getBoundingClientRect();
  const onTop = node.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2));
  return onTop && box.top >= 0 && box.bottom <= innerHeight && document.documentElement.scrollWidth <= innerWidth;
}"""
BADGE_FAULTS = """() => {
  const all = (selector) => [...document.querySelectorAll(selector)].filter((node) => node.offsetWidth);
  const overlap = (...nodes) => {
    const [one, other] = nodes.map((node) => node.getBoundingClientRect());
    return one.left < other.right && other.left < one.right && one.top < other.bottom && other.top < one.bottom;
  };
  return [
    ...all(".badge > *").filter((text) => parseFloat(getComputedStyle(text).fontSize) < 11),
    ...all(".badge").filter((badge) => all(".band span").some((label) => overlap(badge, label))),
  ].map((node) => node.outerHTML);
}"""


def each_size(page):
    for width, height in SIZES:
        page.set_viewport_size({"width": width, "height": height})
        page.evaluate("new Promise(requestAnimationFrame)")
        yield width, height


def out_of_sight(page, *selectors):
    return [selector for selector in selectors if measure(page, selector, IN_SIGHT)[-1:] != [True]]


@pytest.mark.parametrize("hint", ["pretrained-v3", "random"])
def test_badges_can_be_read_and_leave_the_melds_labels_clear(visit, hint):
    deck = stacked("7h 8h 9h Tc Td Ts As 2s 3s 4s", LOOSE, "Js 5s")
    visit.serve("five_deals(deals=1)", [deck], hint=hint)
    page = visit.browse()
    click_move(page, "stock")
    page.click("#hint")
    expect(page.locator("#hand .melded .knocks .cost").first).to_be_visible()
    for size in each_size(page):
        assert page.evaluate(BADGE_FAULTS) == [], size
        assert out_of_sight(page, "#knock", "#hand .band span") == [], size
    click_move(page, "knock 5s")
    for size in each_size(page):
        assert out_of_sight(page, "#continue", "#sum") == [], size
    page.click("#open-sheet")
    page.click("#running-sheet .deal")
    page.click("#step")
    expect(page.locator("#hand .melded .knocks .cost").first).to_be_visible()
    for size in each_size(page):
        assert page.evaluate(BADGE_FAULTS) == [], size
        assert out_of_sight(page, "#step", "#hand .band span", "#legend") == [], size


def test_the_main_button_is_in_sight_after_a_long_match_and_in_a_dialog(visit):
    visit.serve()
    key = visit.lobby.open_game("five_deals(deals=24)", "simple")
    with visit.lobby.use(key) as game:
        while "sheet" not in (state := game.state())["frame"]:
            if state["legal"]:
                game.move(game.step, greedy(game.position(game.step).view))
            else:
                game.advance(game.step)
    page = visit.browse(script=f"""sessionStorage["gin-v1-play"] = '"{key}"'""")
    expect(page.locator("#costliest button")).to_have_count(3)
    for size in each_size(page):
        assert out_of_sight(page, "#continue", "#result-download", "#sheet .total td") == [], size
        list_ends, buttons_start = (page.locator(each).bounding_box() for each in ("#result-scroller", "#continue"))
        assert list_ends["y"] + list_ends["height"] <= buttons_start["y"], size
    page.click("#mode-watch")
    expect(page.locator("#new-start")).to_be_visible()
    for size in each_size(page):
        assert out_of_sight(page, "#new-start") == [], size
