"""Self-play PPO in plain PyTorch: one network plays both seats, learns from both, and is saved as a player.

Judge it from this folder with `gin-rummy evaluate PATH/self_play.safetensors simple --network self_play:Net`.
"""

import sys

import torch
from torch import Tensor, nn

import agents
import gin_env
from gin_env.encodings import Encoding

TABLES, ROLLOUT, BATCH = 256, 32, 512
LEARNING_RATE, LAMBDA, CLIP, ENTROPY = 5e-3, 0.85, 0.2, 0.01


class Net(nn.Module):
    """Scores each of the eleven candidate cards in `features` with shared weights."""

    def __init__(self, encoding: Encoding, width: int = 48) -> None:
        super().__init__()
        self.encoding = encoding
        inputs = encoding.fields["cards"].shape[1] + encoding.fields["deal"].shape[0]
        self.card = nn.Sequential(nn.Linear(inputs, width), nn.ReLU())
        self.scores = nn.Linear(width, 2)
        self.value = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 1))

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        fields = self.encoding.split(observations)
        hidden = self.card(torch.cat([fields["cards"], fields["deal"][:, None].expand(-1, 11, -1)], 2))
        throw, knock = self.scores(hidden).unbind(2)
        cards, upcard = fields["candidates"].long().clamp(min=0), self.encoding.get(observations, "cards", "new")
        # Before a draw, the upcard is a candidate: to prefer throwing it is to decline it.
        decline = (throw * upcard).sum(1, keepdim=True)
        take = (throw - 30 * upcard).logsumexp(1, keepdim=True)
        blank = observations.new_zeros(len(observations), 52)
        # The actions are 52 discards, 52 knocks, then stock, upcard, pass and big gin.
        logits = [blank.scatter(1, cards, throw), blank.scatter(1, cards, throw + knock), decline, take, decline]
        return torch.cat([*logits, throw.amax(1, keepdim=True) + 10], 1), self.value(hidden.mean(1))[:, 0]


def policy(network: Net, observations: Tensor, masks: Tensor) -> tuple[torch.distributions.Categorical, Tensor]:
    logits, values = network(observations)
    return torch.distributions.Categorical(logits=logits.masked_fill(~masks, -1e9), validate_args=False), values


@torch.no_grad()
def play(network: Net, envs: gin_env.TwoSeatEnv, step: gin_env.Step) -> tuple[gin_env.Step, list[Tensor]]:
    """A rollout, as flat columns: observations, masks, actions, their log chances, advantages and returns."""
    rows = []
    for _ in range(ROLLOUT):
        seat, observations, masks = map(torch.from_numpy, (step.seat, step.observation, step.action_mask))
        chances, values = policy(network, observations, masks)
        actions = chances.sample()
        step = envs.step(actions.numpy())
        paid, ended = torch.from_numpy(step.rewards), torch.from_numpy(step.terminated)
        rows.append((observations, masks, actions, chances.log_prob(actions), seat, paid, ended, values))
    *moves, seats, rewards, terminated, values = map(torch.stack, zip(*rows, strict=True))
    last_value = network(torch.from_numpy(step.observation))[1]
    # A seat moves twice in a turn, and is also paid while it waits. This follows each seat through that.
    targets = gin_env.seat_advantages(seats, rewards, terminated, values, step.seat, last_value, gae_lambda=LAMBDA)
    return step, [column.flatten(0, 1) for column in (*moves, *map(torch.from_numpy, targets))]


def learn(network: Net, optimiser: torch.optim.Optimizer, rollout: list[Tensor]) -> None:
    for rows in torch.randperm(TABLES * ROLLOUT).split(BATCH):
        observations, masks, actions, old_log_chances, advantages, returns = (column[rows] for column in rollout)
        chances, values = policy(network, observations, masks)
        ratio = (chances.log_prob(actions) - old_log_chances).exp()
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        gain = torch.min(advantages * ratio, advantages * ratio.clamp(1 - CLIP, 1 + CLIP))
        loss = (0.5 * (values - returns) ** 2 - gain - ENTROPY * chances.entropy()).mean()
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 0.5)
        optimiser.step()


def main(steps: int = 1_000_000) -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)  # With batches this small, threads mostly wait for each other.
    envs = gin_env.TwoSeatEnv(TABLES, observation="features", on_illegal="raise")
    network, step, updates = Net(envs.encoding), envs.reset(seed=0), max(steps // (TABLES * ROLLOUT), 1)
    optimiser = torch.optim.Adam(network.parameters(), LEARNING_RATE)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, updates)
    for _ in range(updates):
        step, rollout = play(network, envs, step)
        learn(network, optimiser, rollout)
        schedule.step()

    agents.save(network, "self_play.safetensors")
    figures = agents.evaluate(agents.load("self_play.safetensors", network=Net), "simple", matches=min(steps, 2000))
    print(f"{updates * TABLES * ROLLOUT:,} steps: wins {figures['win_rate']:.1%} against simple")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
