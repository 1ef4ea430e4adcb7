"""Run the modules of benchmarks in this folder, and print or record their tables."""

import argparse
import importlib
import re
import warnings
from pathlib import Path

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "speed.md"
HEADER = "| Case | diglot | Peer | Peer's | Ratio | Target |\n|---|--:|---|--:|--:|--:|"


def table_lines(module):
    """Print each race as it ends, since some take minutes."""
    lines = []
    for rows in module.races():
        for number, row in enumerate(rows):
            case, ours = ("", "") if number else (row.case, row.ours)
            target = f"{row.target:g}" + ("" if row.ratio >= row.target else " **missed**")
            lines.append(f"| {case} | {ours} | {row.peer} | {row.theirs} | {row.ratio:.3g} | {target} |")
            print(lines[-1], flush=True)
    return lines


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
        heading = f"## {module.__doc__.strip()}\n\n{HEADER}"
        print(f"\n{heading}", flush=True)
        lines = table_lines(module)
        if arguments.record:
            record(name, "\n".join([heading, *lines]))


if __name__ == "__main__":
    main()
