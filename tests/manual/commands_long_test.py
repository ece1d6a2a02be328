"""The commands in the manual run as they are written.

The `sh` blocks of a page run in order in one shell, in a folder that looks like a clone after `ci/build`. A block is
left out if the line before it is `<!-- not run: REASON -->`. Arguments after the build folder choose pages by name.
"""
import contextlib
import os
import re
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from pages import PAGES, SOURCE

BUILD = Path(sys.argv[1]).resolve()
BLOCK = re.compile(r"^(<!-- not run: [^\n]+ -->\n+)?```sh\n(.*?)^```", re.DOTALL | re.MULTILINE)


def run_in_clone(script):
    """Returns the exit status, and all that was printed."""
    with tempfile.TemporaryDirectory() as name, tempfile.TemporaryFile("w+", errors="replace") as output:
        clone = Path(name)
        for entry in SOURCE.iterdir():
            if not entry.name.startswith(("build", ".git")):
                (clone / entry.name).symlink_to(entry)
        (clone / "build").symlink_to(BUILD)
        variables = {"PATH": f"{BUILD}/bin:{os.environ['PATH']}", "HARROW_ControlDirectory": f"{name}/sockets"}
        shell = subprocess.Popen(["bash", "-euxo", "pipefail", "-c", script], cwd=clone, env=os.environ | variables,
                                 stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True)
        status = shell.wait()
        with contextlib.suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
        output.seek(0)
        return status, output.read()


class Commands(unittest.TestCase):
    def test_a_failure_in_the_middle_is_noticed(self):
        self.assertNotEqual(run_in_clone("harrow bench no-such-workload | cat\ntrue")[0], 0)

    def test_each_page(self):
        for page in PAGES:
            script = "".join(text for excuse, text in BLOCK.findall(page.read_text()) if not excuse)
            if script and page.name in (sys.argv[2:] or [page.name]):
                with self.subTest(page=str(page.relative_to(SOURCE))):
                    status, output = run_in_clone(script)
                    self.assertEqual(status, 0, output[-3000:])


if __name__ == "__main__":
    unittest.main(argv=["commands_long_test"])
