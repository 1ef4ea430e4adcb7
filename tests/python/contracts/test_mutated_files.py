import subprocess
import sys
from pathlib import Path

from contracts.cases import each


@each()
def test_a_mutated_file_gives_an_answer_or_a_clear_error(case, tmp_path):
    command = [sys.executable, "-m", "contracts.mutate", case.id, tmp_path / "fit.diglot", "3000"]

    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True, timeout=600)

    assert (done.returncode, done.stdout) == (0, ""), done.stdout + done.stderr
