import subprocess
import sys


def test_every_parser_gives_rows_or_a_refusal_for_mutated_files(request):
    command = [sys.executable, "-m", "hwassets_tests.fuzz", "40"]  # a process of its own, for its cap on memory
    ended = subprocess.run(command, cwd=request.config.rootpath, capture_output=True, text=True)
    assert (ended.returncode, "refused" in ended.stdout) == (0, True), ended.stdout + ended.stderr
