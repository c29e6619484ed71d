"""Makes up an app's log: a file of JSON Lines for each day. docs/bulk.md shows the next steps."""

import argparse
import json
import random
from datetime import datetime, timedelta
from pathlib import Path

FIRST_DAY = datetime(2026, 3, 1)  # In UTC.
COUNTRIES = {"US": 40, "IN": 25, "DE": 15, "BR": 12, "NO": 8}
DEVICES = {"android": 50, "ios": 35, "web": 15}
ACTIONS = {"view": 80, "search": 15, "buy": 5}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--days", type=int, default=14)
    parser.add_argument("--users", type=int, default=500, help="how many join each day")
    given = parser.parse_args()
    chance = random.Random(1)

    def one_of(weights: dict[str, int]) -> str:
        return chance.choices(list(weights), list(weights.values()))[0]

    given.folder.mkdir(parents=True, exist_ok=True)
    users: list[tuple[int, str, str]] = []
    events = 0
    for day in range(given.days):
        midnight = FIRST_DAY + timedelta(days=day)
        users += [(day, one_of(COUNTRIES), one_of(DEVICES)) for _ in range(given.users)]
        with (given.folder / f"{midnight:%Y-%m-%d}.jsonl").open("w") as log:
            for user, (joined, country, device) in enumerate(users):
                # The longer ago someone joined, the less likely they are to come back.
                if chance.random() > (1 + day - joined) ** -0.7:
                    continue
                for _ in range(chance.randint(1, 5)):
                    events += 1
                    time = midnight + timedelta(seconds=chance.randrange(24 * 3600))
                    event = {
                        "id": f"e{events:09}",
                        "user": f"u{user:07}",
                        "time": f"{time:%Y-%m-%dT%H:%M:%SZ}",
                        "country": country,
                        "device": device,
                        "action": one_of(ACTIONS),
                    }
                    print(json.dumps(event), file=log)
    print(f"Wrote {events} events of {len(users)} users to {given.folder}")


if __name__ == "__main__":
    main()
