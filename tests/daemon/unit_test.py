"""The systemd unit, alone and with the changes that the manual advises."""
import os
import pathlib
import re
import sys
import unittest

SOURCE = pathlib.Path(os.environ["SOURCE_DIR"])
UNIT = (SOURCE / "daemon/harrowd.service").read_text()
ADVICE = re.findall(r"```ini\n(.*?)```", (SOURCE / "docs/daemon.md").read_text(), re.DOTALL)


def options(*texts):
    """As in systemd, the last assignment counts."""
    return dict(re.findall(r"^(\w+)=(.*)$", "\n".join(texts), re.MULTILINE))


def is_on(unit, name):
    return unit.get(name, "no") not in ("no", "false", "off", "0")


class Unit(unittest.TestCase):
    def test_no_user_loses_shared_memory_when_it_stops(self):
        for change in ["", "User=alice", *ADVICE]:
            unit = options(UNIT, change)
            # DynamicUser turns RemoveIPC on, whatever the unit says of that.
            self.assertFalse(is_on(unit, "DynamicUser") or is_on(unit, "RemoveIPC"), change)

    def test_it_is_confined_and_its_user_is_created(self):
        unit = options(UNIT)
        self.assertRegex((SOURCE / "daemon/harrowd.sysusers").read_text(), rf"(?m)^u {unit['User']} - ")
        for name in ["NoNewPrivileges", "RestrictSUIDSGID", "ProtectSystem", "ProtectHome", "PrivateTmp"]:
            self.assertTrue(is_on(unit, name), name)

    def test_the_advice_lets_it_see_the_sockets_of_a_user(self):
        [unit] = [options(UNIT, change) for change in ADVICE]
        self.assertEqual(unit["User"], "alice")
        self.assertFalse(is_on(unit, "PrivateTmp"))


unittest.main(argv=sys.argv[:1])
