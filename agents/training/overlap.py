"""PPO that plays its next rollout on a second thread while it learns from the last."""

import copy
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
from sb3_contrib import MaskablePPO

from agents.training.sb3_private import carry_position


class OverlappedPPO(MaskablePPO):
    """For a `LeanBuffer`. `learn` leaves its last rollout unlearned, until the next call or `catch_up`.

    A rollout is played by a copy of the policy from before the update that runs beside it. The threads share no
    weights and no random stream, so their timing does not change the result.
    """

    _player: Any = None
    _spare: Any = None
    _behind = False

    def collect_rollouts(
        self, env: Any, callback: Any, rollout_buffer: Any, n_rollout_steps: int, use_masking: bool = True
    ) -> bool:
        if self._player is None:
            self._player, self._spare = copy.deepcopy(self.policy), self.rollout_buffer.twin()  # type: ignore[attr-defined]
        playing, device = copy.copy(self), self.device.type
        playing.policy = self._player
        playing.policy.load_state_dict(self.policy.state_dict())
        self._spare.shuffler = torch.Generator().manual_seed(int(torch.randint(1 << 62, ())))
        # Autocast holds for one thread only.
        precision = torch.autocast(device, torch.get_autocast_dtype(device), torch.is_autocast_enabled(device), False)
        play = precision(MaskablePPO.collect_rollouts)
        with ThreadPoolExecutor(1, "gin-rollout") as pool:
            rollout = pool.submit(play, playing, env, callback, self._spare, n_rollout_steps, use_masking)
            self.catch_up()
        whole = bool(rollout.result())
        carry_position(playing, self)
        self.rollout_buffer, self._spare = self._spare, self.rollout_buffer
        return whole

    def train(self) -> None:
        self._behind = True

    def catch_up(self) -> None:
        if self._behind:
            self._behind = False
            super().train()
