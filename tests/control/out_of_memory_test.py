"""OutOfMemorySnapshot in a C program."""
import os
import pathlib
import resource
import subprocess
import unittest

import subjects
from subjects import tell

REFUSAL = "out of memory: a request for 24 bytes does not fit"


class OutOfMemory(subjects.TestCase):
    def setUp(self):
        super().setUp()
        self.place = self.folder()
        self.addCleanup(os.chdir, os.getcwd())
        self.addCleanup(os.umask, os.umask(0))
        os.chdir(self.place)

    def limited(self, pattern, **variables):
        return self.subject(HARROW_OutOfMemorySnapshot=pattern, HARROW_HeapHardLimit="12MB", HARROW_OverheadLimit="0",
                            **variables)

    def finish(self, subject):
        messages = subject.communicate()[1]
        self.assertEqual(subject.returncode, 0)
        return messages

    def test_the_first_one_leaves_a_private_file_that_names_the_leak(self):
        for server in ["false", "true"]:
            subject = self.limited("oom-%p.heapsnapshot", HARROW_Server=server, HWLOC_SYNTHETIC="core:2 pu:1")
            path = self.place / f"oom-{subject.pid}.heapsnapshot"
            self.assertIn(REFUSAL, tell(subject, "exhaust"))
            self.assertEqual(path.stat().st_mode & 0o777, 0o600)
            answer = self.ask("why", path)
            self.assertEqual([step["name"] for step in answer["path"]], ["(Global roots)", "Hog"])
            self.assertGreater(answer["bytes"], 4 << 20)
            self.assertEqual(self.ask("why", subject.pid), answer)
            path.unlink()
            self.assertIn(REFUSAL, tell(subject, "exhaust"))
            self.assertEqual(list(self.place.iterdir()), [])
            self.assertEqual(self.finish(subject).count(f"harrow why {path}\n"), 1)

    def test_a_wrong_length_does_not_use_up_the_snapshot(self):
        subject = self.limited("oom.heapsnapshot")
        for command, has_leak in [("overreach", False), ("overreach", False), ("exhaust", True), ("overreach", True)]:
            tell(subject, command)
            self.assertEqual(self.ask("why", "oom.heapsnapshot")["type"] == "Hog", has_leak)
        self.assertEqual(self.finish(subject).count("harrow why"), 2)

    def test_a_file_that_cannot_be_finished_loses_nothing_else(self):
        path = self.place / "oom.heapsnapshot"
        path.write_text("an earlier one")
        subject = self.limited(str(path))
        resource.prlimit(subject.pid, resource.RLIMIT_FSIZE, (100_000, 100_000))
        self.assertIn(REFUSAL, tell(subject, "exhaust"))
        self.assertIn("there is no snapshot: cannot write the snapshot: File too large", self.finish(subject))
        self.assertEqual([file.read_text() for file in self.place.iterdir()], ["an earlier one"])

    @unittest.skipIf(os.environ["SANITIZERS"], "a sanitizer does not survive the limit")
    def test_it_is_written_when_the_system_refuses_memory(self):
        subject = self.subject(HARROW_OutOfMemorySnapshot="oom.heapsnapshot")
        status = pathlib.Path(f"/proc/{subject.pid}/status").read_text()
        limit = (int(status.split("VmData:")[1].split()[0]) << 10) + (8 << 20)
        resource.prlimit(subject.pid, resource.RLIMIT_DATA, (limit, limit))
        self.assertIn("the system refuses", tell(subject, "exhaust"))
        self.assertEqual(self.ask("why", "oom.heapsnapshot")["type"], "Hog")

    def test_a_link_that_is_put_in_its_place_is_not_followed(self):
        subject = self.limited("oom.heapsnapshot")
        (self.place / "oom.heapsnapshot").symlink_to("other")
        self.assertIn(REFUSAL, tell(subject, "exhaust"))
        self.assertIn("there is no snapshot", self.finish(subject))
        self.assertEqual([file.name for file in self.place.iterdir()], ["oom.heapsnapshot"])

    def test_a_path_that_cannot_serve_is_refused_at_the_start(self):
        for path, cause in [("absent/oom.heapsnapshot", "No such file"), (str(self.place), "Is a directory")]:
            result = subprocess.run([subjects.BUILD / "bin/harrow", "bench", "trees", "--size", "small", "--set",
                                     f"OutOfMemorySnapshot={path}"], capture_output=True, text=True, check=False)
            self.assertRegex(result.stderr, f"OutOfMemorySnapshot.*cannot write {path}: {cause}")
            self.assertNotEqual(result.returncode, 0)

    def test_no_request_sets_the_path(self):
        for subject in [self.limited("none"), self.limited("oom.heapsnapshot")]:
            self.assertIn("OutOfMemorySnapshot",
                          self.harrow("set", subject.pid, f"OutOfMemorySnapshot={self.place}/other", status=2))
            self.assertIn(REFUSAL, tell(subject, "exhaust"))
        self.assertEqual([file.name for file in self.place.iterdir()], ["oom.heapsnapshot"])


unittest.main()
