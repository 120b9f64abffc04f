"""Has Explorer start a program on Windows, as it does at a double click.

The program is then Explorer's child, so it is in neither our job nor our package. Microsoft
describes this way as "Execute in Explorer", and Firefox uses it. Defender distrusts the shorter
ones: PowerShell, WMI, and naming another process as the parent.
"""

import ctypes
import subprocess
import sys
from contextlib import ExitStack
from ctypes import byref, c_int, c_void_p
from pathlib import Path
from uuid import UUID

assert sys.platform == "win32"

_SHELL_WINDOWS_CLASS = "9ba05972-f6a8-11cf-a442-00a0c90a8f39"
_TOP_LEVEL_BROWSER = "4c96be40-915c-11cf-99d3-00aa004ae837"
_I_SHELL_WINDOWS = "85cb6900-4d95-11cf-960c-0080c7f4ee85"
_I_SERVICE_PROVIDER = "6d5140c1-7436-11ce-8034-00aa006009fa"
_I_SHELL_BROWSER = "000214e2-0000-0000-c000-000000000046"
_I_DISPATCH = "00020400-0000-0000-c000-000000000046"
_I_SHELL_FOLDER_VIEW_DUAL = "e7a1af80-4d96-11cf-960c-0080c7f4ee85"
_I_SHELL_DISPATCH_2 = "a4c6892c-3ba9-11d2-9dea-00c04fb16162"
# Each method's place in its interface's table.
_QUERY_INTERFACE, _RELEASE, _QUERY_SERVICE, _GET_APPLICATION = 0, 2, 3, 7
_FIND_WINDOW, _QUERY_ACTIVE_VIEW, _GET_ITEM_OBJECT, _SHELL_EXECUTE = 15, 15, 15, 31
_LOCAL_SERVER, _DESKTOP, _NEED_DISPATCH, _BACKGROUND, _SHOW_NORMAL = 4, 8, 1, 0, 1
_VT_I4, _VT_BSTR = 3, 8

_com, _automation = ctypes.OleDLL("ole32"), ctypes.WinDLL("oleaut32")
_automation.SysAllocString.restype = c_void_p


class _Variant(ctypes.Structure):
    _fields_ = (("kind", ctypes.c_uint64), ("value", c_void_p), ("unused", c_void_p))


def start_through_explorer(command: list[str]) -> None:
    """Start the command, with Explorer's variables. Raises OSError if there is no desktop."""
    with ExitStack() as held:

        def text(value: str) -> c_void_p:
            string = c_void_p(_automation.SysAllocString(value))
            held.callback(_automation.SysFreeString, string)
            return string

        _com.CoInitialize(None)
        held.callback(ctypes.WinDLL("ole32").CoUninitialize)
        words = (subprocess.list2cmdline(command[1:]), str(Path.home()), "open")
        options = [*(_Variant(_VT_BSTR, text(w)) for w in words), _Variant(_VT_I4, _SHOW_NORMAL)]
        _call(_explorers_shell(held), _SHELL_EXECUTE, text(command[0]), *options)


def _explorers_shell(held: ExitStack) -> c_void_p:
    """Return the desktop's shell object. One made here would start the program as our child."""

    def get(source: c_void_p, method: int, *arguments: object) -> c_void_p:
        _call(source, method, *arguments, byref(result := c_void_p()))
        if not result:
            raise OSError("Explorer shows no desktop.")
        held.callback(_call, result, _RELEASE)
        return result

    maker = (_id(_SHELL_WINDOWS_CLASS), None, _LOCAL_SERVER, _id(_I_SHELL_WINDOWS))
    _com.CoCreateInstance(*maker, byref(windows := c_void_p()))
    held.callback(_call, windows, _RELEASE)
    anywhere = byref(_Variant())
    found = get(windows, _FIND_WINDOW, anywhere, anywhere, _DESKTOP, byref(c_int()), _NEED_DISPATCH)
    desktop = get(found, _QUERY_INTERFACE, _id(_I_SERVICE_PROVIDER))
    browser = get(desktop, _QUERY_SERVICE, _id(_TOP_LEVEL_BROWSER), _id(_I_SHELL_BROWSER))
    view = get(browser, _QUERY_ACTIVE_VIEW)
    background = get(view, _GET_ITEM_OBJECT, _BACKGROUND, _id(_I_DISPATCH))
    folder_view = get(background, _QUERY_INTERFACE, _id(_I_SHELL_FOLDER_VIEW_DUAL))
    return get(get(folder_view, _GET_APPLICATION), _QUERY_INTERFACE, _id(_I_SHELL_DISPATCH_2))


def _call(target: c_void_p, method: int, *arguments: object) -> None:
    """Call a method of a COM object. Raises OSError if it fails."""
    kinds = [type(a) if isinstance(a, _Variant) else c_void_p for a in arguments]
    ctypes.WINFUNCTYPE(ctypes.HRESULT, *kinds)(method, "")(target, *arguments)


def _id(text: str) -> bytes:
    return UUID(text).bytes_le
