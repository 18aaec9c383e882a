"""Save an expert's episodes as a Minari data set, with their masks. Needs `pip install "minari[create,hdf5]"`.

python examples/minari_dataset.py [EPISODES]

Minari keeps it in ~/.minari/datasets, or in the folder that MINARI_DATASETS_PATH names.
"""

import sys

import gymnasium as gym
import minari

import gin_env

episodes = int(sys.argv[1]) if len(sys.argv) > 1 else 100
NAME = "gin-rummy/expert-v0"
if NAME in minari.list_local_datasets():
    sys.exit(f"Minari already has {NAME}; `minari delete {NAME}` removes it")

table = gym.make("GinRummy-v0", opponent="heuristic")
env, expert = minari.DataCollector(table, record_infos=True), gin_env.Scripted("expert")
for _ in range(episodes):
    env.reset()  # Minari chooses a seed, and stores it with the episode.
    ended = False
    while not ended:
        ended = env.step(expert.act(table.get_wrapper_attr("view")()))[2]
env.create_dataset(NAME, algorithm_name="expert", description="expert against heuristic, lone deals")
env.close()

dataset = minari.load_dataset(NAME)
lead = sum(own - other for own, other in (episode.infos["points"][-1] for episode in dataset))
print(f"{dataset.total_episodes} episodes, {dataset.total_steps} steps, {lead / episodes:+.1f} points a deal")
