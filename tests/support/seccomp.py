"""Runs a command as a container would: no capabilities, no new privileges, and a Docker seccomp profile.

python seccomp.py PROFILE COMMAND...
"""

import ctypes
import json
import os
import sys
from pathlib import Path

_ALLOW, _ERRNO, _EQUALS = 0x7FFF0000, 0x50000, 4


class _Comparison(ctypes.Structure):
    _fields_ = [("index", ctypes.c_uint), ("op", ctypes.c_int), ("a", ctypes.c_uint64), ("b", ctypes.c_uint64)]


def load(profile):
    """Loading a filter also sets no-new-privileges."""
    assert profile["defaultAction"] == "SCMP_ACT_ALLOW"
    library = ctypes.CDLL("libseccomp.so.2")
    library.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(library.seccomp_init(_ALLOW))
    for rule in profile["syscalls"]:
        tests = [_Comparison(test["index"], _EQUALS, test["value"]) for test in rule.get("args", ())]
        for name in rule["names"]:
            # As in Docker, a call that the library does not know is left out.
            if (number := library.seccomp_syscall_resolve_name(name.encode())) != -1:
                array = (_Comparison * len(tests))(*tests)
                assert not library.seccomp_rule_add_array(rules, _ERRNO | rule["errnoRet"], number, len(tests), array)
    assert not library.seccomp_load(rules)


if __name__ == "__main__":
    load(json.loads(Path(sys.argv[1]).read_text()))
    os.execvp(sys.argv[2], sys.argv[2:])
