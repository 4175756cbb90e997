"""Pulls the plug on the hub, again and again, and checks its promises: python -m benchmarks.crash"""

import argparse
import sys

from benchmarks import setups
from benchmarks.crash import ledger, run

MESSAGES_A_KILL = 500  # with fewer, a blow could find nothing on its way


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--setup", choices=setups.NAMES, help="only this one")
    parser.add_argument("--messages", type=int, default=20_000)
    parser.add_argument("--kills", type=int, default=20)
    options = parser.parse_args()
    if options.kills < 2 or options.messages < MESSAGES_A_KILL * (options.kills + 3):
        parser.error(f"give 2 kills or more, and at least {MESSAGES_A_KILL} messages for each, plus 1500")
    names = [options.setup] if options.setup else setups.NAMES
    runs = {setups.NAMES[name]: run.run(name, options.messages, options.kills) for name in names}
    print(ledger.table(runs))
    if broken := [f"{name}: {label}" for name, each in runs.items() for label in ledger.broken(each)]:
        sys.exit("\n".join(["Not met:", *broken]))


if __name__ == "__main__":
    main()
