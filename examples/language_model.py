"""Score a language model behind any OpenAI-compatible server. It needs `pip install openai`.

python examples/language_model.py http://127.0.0.1:8080/v1 MODEL --matches 20
"""

import argparse
import os

from openai import OpenAI

import agents
from agents.review import Summary, can_review, review_matches
from gin_env.records import read_records

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("url", help="the server's address; a key, if it needs one, comes from OPENAI_API_KEY")
parser.add_argument("model")
parser.add_argument("--matches", type=int, default=20)
parser.add_argument("--rules", default="five_deals")
parser.add_argument("--retries", type=int, default=2)
parser.add_argument("--in-flight", type=int, default=4, help="the most requests at once")
parser.add_argument("--max-tokens", type=int, default=4096, help="the longest reply, its reasoning included")
parser.add_argument("--record", default="language_model.jsonl", help="a new file for the matches")
args = parser.parse_args()
if not can_review(args.rules):
    parser.error(f"there are no move values for the rules {args.rules}, so the moves could not be scored")

client = OpenAI(base_url=args.url, api_key=os.environ.get("OPENAI_API_KEY", "none"))


def ask(prompt: str) -> str | None:
    completion = client.chat.completions.create(
        model=args.model,
        messages=[{"role": "user", "content": prompt}],
        max_tokens=args.max_tokens,
    )
    return completion.choices[0].message.content


player = agents.TextPlayer(ask, retries=args.retries, in_flight=args.in_flight, name=args.model)
# When the retries run out, a random legal move is played, so that every deal is finished and can be scored.
figures = agents.evaluate(player, "heuristic", args.rules, args.matches, on_illegal="random", record=args.record)
at_random = figures["illegal_moves"][0]
print(f"{player.unreadable} of {player.replies} replies named no legal move, and {at_random} moves were made at random")

# A few matches say little by their win rate, but much by the cost of each move.
summary = Summary()
for review in review_matches(read_records(args.record)):
    summary.add(review)
reviewed = summary.figures()["players"][figures["player"]]
interval = reviewed["points_lost_per_deal_ci"]
spread = f" (95% confidence interval {interval[0]:.1f} to {interval[1]:.1f})" if interval else ""
print(f"points lost a deal: {reviewed['points_lost_per_deal']:.1f}{spread} in {reviewed['deals']} deals")
