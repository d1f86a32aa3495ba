"""What the native code must know of the interpreter that it runs in."""

import atexit
import os
import site
import sysconfig

from . import _native


def prepare() -> None:
    """Has IREE found where pip installs programs, and no runner or scratch file left at exit."""
    folders = [sysconfig.get_path("scripts")]
    if site.ENABLE_USER_SITE:
        folders.insert(0, sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user")))
    _native.set_scripts_folders(folders)
    atexit.register(_clean_up, os.getpid())


def _clean_up(owner: int) -> None:
    # A forked child must leave its parent's runners alone.
    if os.getpid() == owner:
        _native.clean_up()
