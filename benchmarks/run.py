"""Run the modules of benchmarks in this folder, and print or record their tables."""

import argparse
import importlib
import re
import warnings
from pathlib import Path

from harness import Cell

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "speed.md"
HEADER = "| Case | diglot | Peer | Peer's | Ratio | Target |\n|---|--:|---|--:|--:|--:|"


def marked(text, met):
    return text if met else f"{text} **missed**"


def race_lines(rows):
    for number, row in enumerate(rows):
        case, ours = ("", "") if number else (row.case, row.ours)
        target = marked(f"{row.target:.3g}", row.ratio >= row.target)
        yield f"| {case} | {ours} | {row.peer} | {row.theirs} | {row.ratio:.3g} | {target} |"


def grid_lines(cells):
    texts = {(cell.row, cell.column): marked(cell.text, cell.met) for cell in cells}
    rows, columns = (dict.fromkeys(names) for names in zip(*texts, strict=True))
    yield f"| | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}"
    for row in rows:
        yield f"| {row} | {' | '.join(texts.get((row, column), '') for column in columns)} |"


def run(module):
    """Print each result as it comes, since some take minutes. Give each race's hardest peer."""
    hardest, cells = [], []
    for result in module.races():
        if isinstance(result, Cell):
            cells.append(result)
        else:
            print(*[HEADER] * (not hardest), *race_lines(result), sep="\n", flush=True)
            hardest.append(min(result, key=lambda row: row.ratio / (row.target or 1e-9)))
    if cells:
        print(*grid_lines(cells), sep="\n", flush=True)
    return hardest


def record(title, rows):
    """Rewrite the page's rows under this title, if it has any: the cases that it lists, and every miss."""

    def rewritten(section):
        shown = [row for row in rows if f"\n| {row.case} |" in section[0] or row.ratio < row.target]
        return section[1] + "".join(f"{line}\n" for row in shown for line in race_lines([row]))

    pattern = rf"(\| \*\*{re.escape(title)}\*\* .*\n)(\| (?!\*\*).*\n)*"
    PAGE.write_text(re.sub(pattern, rewritten, PAGE.read_text(encoding="utf-8")), encoding="utf-8")


def main():
    known = sorted(path.stem for path in HERE.glob("*.py") if "\ndef races(" in path.read_text())
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", choices=known)
    parser.add_argument("--record", action="store_true", help="rewrite their rows in docs/speed.md")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")  # such as an iteration limit that a race sets on purpose
    for name in arguments.names or known:
        module = importlib.import_module(name)
        # A module's docstring is its section's title, then any notes on method.
        print(f"\n## {module.__doc__.strip()}\n", flush=True)
        rows = run(module)
        if arguments.record:
            record(module.__doc__.splitlines()[0], rows)


if __name__ == "__main__":
    main()
