"""Starts programs with a control socket, in a folder of the test's own."""
import json
import os
import signal
import subprocess

import harrowd

BUILD = harrowd.PROGRAM.parent.parent


class TestCase(harrowd.TestCase):
    def setUp(self):
        self.sockets = self.folder() / ("long" * 40)
        self.variables = {"HARROW_ControlDirectory": str(self.sockets)}

    def launch(self, *command, **variables):
        process = self.enterContext(subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
            env={**os.environ, **self.variables, **variables}))
        self.addCleanup(process.kill)
        return process

    def subject(self, *arguments, **variables):
        process = self.launch(BUILD / "tests/control_subject", *(arguments or ["1"]), HARROW_Control="true",
                              **variables)
        self.assertEqual(process.stdout.readline(), f"{process.pid}\n")
        return process

    def run_harrow(self, *arguments):
        return subprocess.run([BUILD / "bin/harrow", *map(str, arguments)], capture_output=True, text=True,
                              env={**os.environ, **self.variables}, check=False)

    def harrow(self, *arguments, status=0):
        result = self.run_harrow(*arguments)
        self.assertEqual(result.returncode, status, result.stderr)
        return result.stderr if status else result.stdout

    def ask(self, *arguments):
        return json.loads(self.harrow(*arguments, "--json"))

    def statuses(self):
        return {status["pid"]: status for status in self.ask("ps")["processes"]}


def stop(process):
    process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED)


def tell(process, line):
    print(line, file=process.stdin, flush=True)
    return process.stdout.readline()
