# Written by `elfbot install --sandbox`, and loaded by Python inside the sandbox.
# The sandbox covers a hidden file with one that cannot be opened, and tools that
# only look for it would stop. Here it is no file, it reads as empty, and a walk
# passes over it and over the stand-ins. This hides nothing: the kernel does.
import errno
import io
import os
import stat
import sys

_isfile, _walk = os.path.isfile, os.walk


def _is_cover(path):
    try:
        found = os.stat(path)
    except (OSError, ValueError):
        return False
    return stat.S_ISCHR(found.st_mode) or stat.S_ISREG(found.st_mode) and found.st_size <= 1 and (found.st_nlink == 0 or not found.st_mode & 0o222)


def isfile(path):
    return _isfile(path) and (isinstance(path, int) or os.access(path, os.R_OK) or not _is_cover(path))


def walk(*args, **named):
    project = os.environ.get("ELFBOT_SANDBOX_PROJECT", "")
    for folder, folders, files in _walk(*args, **named):
        if isinstance(folder, str) and os.path.abspath(folder) in (project, os.path.join(project, ".claude")):
            files[:] = [name for name in files if not _is_cover(os.path.join(folder, name))]
        yield folder, folders, files


class _Open(object):
    """No function, since that would turn into a method in a class that keeps it."""

    def __init__(self, real):
        self.__wrapped__, self.__name__, self.__doc__ = real, real.__name__, real.__doc__

    def __call__(self, file, mode="r", *args, **named):
        try:
            return self.__wrapped__(file, mode, *args, **named)
        except EnvironmentError as error:
            if error.errno != errno.EACCES or mode.strip("rbt") or not _is_cover(file):
                raise
        return self.__wrapped__(os.devnull, mode, *args, **named)

    def __reduce__(self):
        return "open"


os.path.isfile, os.walk = isfile, walk
if sys.version_info[0] > 2:
    import builtins

    builtins.open = io.open = _Open(io.open)
    io.open.__module__ = "io"

# This module stands in front of any other of its name, which must still run.
_own, _path = sys.modules.pop(__name__), list(sys.path)
sys.path[:] = [entry for entry in _path if entry != os.path.dirname(__file__)]
try:
    import sitecustomize  # noqa: F401
except ImportError:
    sys.modules[__name__] = _own
