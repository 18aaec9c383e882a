"""The built-in networks, and the interface that they share with a user's."""

import numpy as np
import pytest
import torch
from game_support import some_views
from own_nets import Linear, Misshapen

import gin_env
from agents.models.interface import Network
from agents.models.networks import build_network, cards_network
from agents.nn import card_grid
from agents.training.policy import CardPolicy
from gin_env.cards import parse_cards


@pytest.fixture(scope="module")
def views():
    return [view for view in some_views(0, 6, every=3) if view.to_move]


def batch(views, name):
    seen = np.array([gin_env.encode(view, name) for view in views])
    return torch.from_numpy(seen), torch.from_numpy(np.array([view.action_mask() for view in views]))


def network_for(name):
    torch.manual_seed(0)
    return cards_network(gin_env.encoding(name), (16, 8))


def test_the_kernel_and_torch_give_the_same_rows(views):
    seen, masks = batch(views, "planes")
    network, in_torch = network_for("planes"), seen.clone().requires_grad_()
    quick, slow = (network(each, masks).spread().exp() for each in (seen, in_torch))
    assert torch.allclose(quick, slow, atol=1e-6)


@pytest.mark.parametrize("name", ["planes", "history", "features"])
@pytest.mark.parametrize("shift", [0, -1e9])
def test_only_legal_moves_have_a_probability_however_large_the_scores(views, name, shift):
    (seen, masks), network = batch(views, name), network_for(name)
    with torch.no_grad():
        network.head.bias += shift
        probabilities = network(seen, masks).spread().exp()
    assert torch.allclose((probabilities * masks).sum(1), torch.ones(len(views)))
    no_knock = ~masks[:, 52:104].any(1)
    assert shift or torch.equal(probabilities[no_knock] > 0, masks[no_knock])


@pytest.mark.parametrize("name", ["planes", "history", "features"])
def test_without_masks_a_built_in_network_gives_logits_as_a_users_does(views, name):
    (seen, masks), network = batch(views, name), network_for(name)
    expected = network(seen, masks).spread().exp()
    assert torch.allclose(network(seen).masked_fill(~masks, -torch.inf).softmax(1), expected, atol=2e-5)


@pytest.mark.parametrize("name", ["planes", "history"])
def test_a_raw_network_treats_the_suits_alike(name):
    deck, swap = gin_env.Deal(seed=3).deck, str.maketrans("sh", "hs")
    probabilities = []
    for change in (str, lambda card: card.translate(swap)):
        deal = gin_env.Deal(deck=list(map(change, deck)))
        for move in ("stock", f"discard {change(deck[0])}", "upcard", f"discard {change(deck[10])}", "stock"):
            deal.play(move)
        spread = network_for(name)(*batch([deal.view(0)], name)).spread()[0]
        probabilities.append(spread[[gin_env.parse_move(f"discard {change(card)}") for card in deck[1:10]]])
    assert torch.allclose(*probabilities, atol=1e-5) and probabilities[0].std() > 0


def test_the_history_network_reads_the_order_of_the_moves():
    deck, network, logits = gin_env.Deal(seed=3).deck, network_for("history"), []
    with torch.no_grad():
        network.age.normal_()
    for order in (deck[10:12], deck[11:9:-1]):
        deal = gin_env.Deal(deck=deck)
        for own, other in zip(deck, order, strict=False):
            for move in ("stock", f"discard {own}", "stock", f"discard {other}"):
                deal.play(move)
        deal.play("stock")
        logits.append(network(batch([deal.view(0)], "history")[0]))
    assert not torch.equal(*logits)


def own(options):
    return {"policy": "own_nets:Linear", "observation": "planes", "options": options}


def test_settings_alone_import_nothing():
    with pytest.raises(ValueError, match="only if its class is given"):
        build_network(own({}))
    assert build_network(own({"scale": 2}), "own_nets:Linear").module.scale == 2


@pytest.mark.parametrize(
    ("network", "options", "cause"),
    [
        (Linear, {"depth": 3}, r"Linear\(encoding, depth=3\)"),
        ("own_nets:Absent", {}, "cannot load the network"),
        (dict, {}, "subclass of torch.nn.Module"),
        (Misshapen, {}, r"logits of shape \(2, 108\), not the shape \(2, 107\)"),
        (Misshapen, {"values": True}, r"values of shape \(2,\), not the shape \(2, 3\)"),
    ],
)
def test_a_network_that_does_not_fit_is_refused_with_the_cause(network, options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        build_network(own(options), network)(torch.zeros(2, gin_env.encoding("planes").size))


@pytest.mark.parametrize(
    ("hand", "melded"),
    [
        ("7h 8h 9h 9s 9c Kd", "9h 9s 9c"),
        ("2h 3h 4h 2s 2c Qs Ks Ac", "2h 3h 4h"),
        ("7h 8h 9h 9s 9c 9d", "7h 8h 9h 9s 9c 9d"),
    ],
)
def test_plain_melds_give_a_card_to_one_meld_only(hand, melded):
    planes = torch.zeros(2, 52)
    for plane, cards in zip(planes, (hand, melded), strict=True):
        plane[parse_cards(cards)] = 1
    assert torch.equal(card_grid.plain_melds(planes[:1]), planes[1:])


@pytest.mark.parametrize(("base", "method"), [(Network, "forward_pass"), (CardPolicy, "choices_and_values")])
def test_a_subclass_whose_method_would_never_be_called_is_refused(base, method):
    with pytest.raises(TypeError, match=f"Earlier writes judge, which is now {method}"):
        type("Earlier", (base,), {"judge": lambda self, observations, masks: None})
