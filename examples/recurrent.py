"""A recurrent network, trained by advantage actor-critic over whole matches and saved as a player.

Its memory lasts for a match, and takes in each showdown, so that it can tell which of three opponents it has met.
Judge it from this folder with `gin-rummy evaluate PATH/recurrent.safetensors heuristic --network recurrent:Net`.
"""

import itertools
import sys
from collections.abc import Sequence

import gymnasium as gym
import torch
from torch import Tensor, nn

import agents
from agents.nn import CardHead, CardTokens, knock_bonus
from gin_env import Showdown
from gin_env.encodings import Encoding

TABLES, ROLLOUT = 128, 8
LEARNING_RATE, GAE_LAMBDA, ENTROPY, KNOCK_EXPLORATION = 5e-3, 0.7, 0.02, 0.5


def facts_of(showdown: Showdown) -> list[float]:
    """What the network is told of a showdown."""
    opponent_went_out = showdown.knocked is False
    return [opponent_went_out, showdown.outcome == "gin", showdown.deadwood[1] / 25, len(showdown.view.moves) / 50]


class Net(nn.Module):
    """A GRU reads the mean of the cards' hidden vectors, and its state is added to each of them."""

    def __init__(self, encoding: Encoding, width: int = 32) -> None:
        super().__init__()
        self.width = width
        self.tokens = CardTokens(encoding)
        self.card = nn.Sequential(nn.Linear(self.tokens.size, width), nn.ReLU())
        self.after_move = nn.GRUCell(width, width)
        self.after_showdown = nn.GRUCell(4, width)
        self.mix = nn.Sequential(nn.Linear(width, width), nn.ReLU())
        self.head = CardHead(encoding, width)
        self.value = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 1))

    def initial_state(self, n: int) -> Tensor:
        return torch.zeros(n, self.width)

    def forward(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        cards = self.card(self.tokens(observations))
        summary = cards.mean(1)
        state = self.after_move(summary, state)
        logits = self.head(observations, self.mix(cards + state[:, None]))
        return logits, self.value(summary + state)[:, 0], state

    def showdown_batch(self, showdowns: Sequence[Showdown], state: Tensor) -> Tensor:
        """The saved player calls this after each deal, and the training loop once a step has reported the deal."""
        return self.after_showdown(torch.tensor([facts_of(each) for each in showdowns]), state)


def remember(network: Net, state: Tensor, showdowns: Sequence[tuple[Showdown, ...]], match_ended: Tensor) -> Tensor:
    """The state after a step. A table has two showdowns if the opponent ends the next deal at once."""
    for by_table in itertools.zip_longest(*showdowns):
        rows = torch.tensor([row for row, showdown in enumerate(by_table) if showdown is not None])
        state = state.index_copy(0, rows, network.showdown_batch([by_table[row] for row in rows], state[rows]))
    return torch.where(match_ended[:, None], network.initial_state(TABLES), state)


def advantages_of(rewards: Tensor, values: Tensor, deal_ended: Tensor) -> Tensor:
    """Generalised advantage estimates. They stop where a step reports a deal's end, though the memory goes on."""
    advantages = torch.zeros_like(rewards)
    later = torch.zeros(TABLES)
    for step in reversed(range(ROLLOUT)):
        goes_on = ~deal_ended[step]
        error = rewards[step] + goes_on * values[step + 1] - values[step]
        advantages[step] = later = error + goes_on * GAE_LAMBDA * later
    return advantages


def main(steps: int = 1_000_000) -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)  # With batches this small, threads mostly wait for each other.
    envs = gym.make_vec(
        "gin_env:GinRummy-v0",
        TABLES,
        opponent=["simple", "heuristic", "expert"],
        observation="features",
        episode="match",
        showdowns=True,
        autoreset_mode="same_step",
    )
    network = Net(envs.unwrapped.encoding)  # type: ignore[attr-defined]
    updates = max(steps // (TABLES * ROLLOUT), 1)
    optimiser = torch.optim.Adam(network.parameters(), LEARNING_RATE)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, updates)
    observations, info = envs.reset(seed=0)
    state = network.initial_state(TABLES)

    for _ in range(updates):
        state, rollout = state.detach(), []  # Gradients reach back to the start of the rollout.
        for _ in range(ROLLOUT):
            logits, value, state = network(torch.from_numpy(observations), state)
            legal = torch.from_numpy(info["action_mask"]).bool()
            policy = torch.distributions.Categorical(logits=logits.masked_fill(~legal, -1e9), validate_args=False)
            actions = policy.sample()
            bonus = policy.entropy() + KNOCK_EXPLORATION * knock_bonus(policy.logits)

            observations, reward, terminated, _, info = envs.step(actions.numpy())
            state = remember(network, state, info["showdowns"], torch.from_numpy(terminated))
            ended = torch.from_numpy(info["deal_ended"] | terminated)
            rollout.append((policy.log_prob(actions), bonus, value, torch.from_numpy(reward).float(), ended))

        log_probs, bonuses, values, rewards, deal_ended = map(torch.stack, zip(*rollout, strict=True))
        with torch.no_grad():
            _, last_value, _ = network(torch.from_numpy(observations), state)
            advantages = advantages_of(rewards, torch.cat([values, last_value[None]]), deal_ended)
            returns = advantages + values
            advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        loss = 0.5 * (values - returns) ** 2 - advantages * log_probs - ENTROPY * bonuses
        optimiser.zero_grad()
        loss.mean().backward()
        nn.utils.clip_grad_norm_(network.parameters(), 0.5)
        optimiser.step()
        schedule.step()

    agents.save(network, "recurrent.safetensors", episode="match", rules="five_deals")
    player = agents.load("recurrent.safetensors", network=Net)
    figures = agents.evaluate(player, "heuristic", matches=min(steps, 2000), seed=1)
    print(f"{updates * TABLES * ROLLOUT:,} steps: wins {figures['win_rate']:.1%} against heuristic")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
