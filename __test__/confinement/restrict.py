"""Runs a program as it would run on a more restricted machine: restrict.py [namespaces] [landlock] -- PROGRAM...

A seccomp filter refuses namespaces as Docker's does, and answers for Landlock as a kernel without it does.
"""

import ctypes
import errno
import os
import platform
import struct
import sys

CLONE, UNSHARE = {"x86_64": (56, 272), "aarch64": (220, 97)}[platform.machine()]
CLONE3, LANDLOCK_CREATE_RULESET = 435, 444
NAMESPACE_FLAGS = 0x7E020000
LOAD, JUMP_IF_EQUAL, JUMP_IF_ANY_BIT, RETURN = 0x20, 0x15, 0x45, 0x06
ALLOW, FAIL = 0x7FFF0000, 0x50000
NUMBER, FIRST_ARGUMENT = 0, 16
PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS, FILTER_MODE = 22, 38, 2


def refuse(call, error):
    return [(JUMP_IF_EQUAL, 0, 1, call), (RETURN, 0, 0, FAIL | error)]


split = sys.argv.index("--")
refused, command = sys.argv[1:split], sys.argv[split + 1 :]
program = [(LOAD, 0, 0, NUMBER)]
if "landlock" in refused:
    program += refuse(LANDLOCK_CREATE_RULESET, errno.ENOSYS)
if "namespaces" in refused:
    program += refuse(UNSHARE, errno.EPERM) + refuse(CLONE3, errno.ENOSYS)
    program += [(JUMP_IF_EQUAL, 0, 3, CLONE), (LOAD, 0, 0, FIRST_ARGUMENT)]
    program += [(JUMP_IF_ANY_BIT, 0, 1, NAMESPACE_FLAGS), (RETURN, 0, 0, FAIL | errno.EPERM)]
program.append((RETURN, 0, 0, ALLOW))

code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
header = struct.pack("HP", len(program), ctypes.addressof(code))
libc = ctypes.CDLL(None, use_errno=True)
if libc.prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) or libc.prctl(PR_SET_SECCOMP, FILTER_MODE, header, 0, 0):
    sys.exit(os.strerror(ctypes.get_errno()))
os.execv(command[0], command)
