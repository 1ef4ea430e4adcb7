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
        target = marked(f"{row.target:g}", row.ratio >= row.target)
        yield f"| {case} | {ours} | {row.peer} | {row.theirs} | {row.ratio:.3g} | {target} |"


def grid_lines(cells):
    texts = {(cell.row, cell.column): marked(cell.text, cell.met) for cell in cells}
    rows, columns = (dict.fromkeys(names) for names in zip(*texts, strict=True))
    yield f"| | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}"
    for row in rows:
        yield f"| {row} | {' | '.join(texts.get((row, column), '') for column in columns)} |"


def table(module):
    """Print each result as it comes, since some take minutes."""
    lines, cells = [HEADER], []
    for result in module.races():
        if isinstance(result, Cell):
            cells.append(result)
            print(f"{result.row}, {result.column}: {marked(result.text, result.met)}", flush=True)
        else:
            lines += race_lines(result)
            print(*lines[-len(result) :], sep="\n", flush=True)
    return "\n".join(grid_lines(cells) if cells else lines)


def record(name, section):
    start, end = f"<!-- {name} -->\n", f"\n<!-- /{name} -->"
    page = PAGE.read_text()
    if start not in page:
        page += f"\n{start}{end}\n"
    PAGE.write_text(re.sub(f"{start}.*?{end}", lambda _: start + section + end, page, flags=re.DOTALL))


def main():
    known = sorted(path.stem for path in HERE.glob("*.py") if "\ndef races(" in path.read_text())
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", choices=known)
    parser.add_argument("--record", action="store_true", help="rewrite these tables in docs/speed.md")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")  # such as an iteration limit that a race sets on purpose
    for name in arguments.names or known:
        module = importlib.import_module(name)
        # A module's docstring is its section's title, then any notes on method.
        heading = f"## {module.__doc__.strip()}\n"
        print(f"\n{heading}", flush=True)
        section = f"{heading}\n{table(module)}"
        if arguments.record:
            record(name, section)


if __name__ == "__main__":
    main()
