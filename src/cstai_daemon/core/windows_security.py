"""Who we are on Windows, and who owns or may open a pipe."""

from __future__ import annotations

import _winapi
import ctypes
import sys
from ctypes import byref, c_void_p, wintypes

assert sys.platform == "win32"

_TOKEN_QUERY = 0x8
_TOKEN_USER = 1
_KERNEL_OBJECT = 6
_OWNER_AND_DACL = 0x1 | 0x4
_SDDL_REVISION = 1

_advapi32 = ctypes.WinDLL("advapi32", use_last_error=True)
_kernel32 = ctypes.WinDLL("kernel32", use_last_error=True)


class SecurityAttributes(ctypes.Structure):
    _fields_ = (("length", wintypes.DWORD), ("descriptor", c_void_p), ("inherit", wintypes.BOOL))


def current_user() -> str:
    """The SID of our token's user, which unlike its owner is the same when elevated."""
    token = wintypes.HANDLE()
    process = wintypes.HANDLE(_winapi.GetCurrentProcess())
    _check(_advapi32.OpenProcessToken(process, _TOKEN_QUERY, byref(token)))
    try:
        user, size = (c_void_p * 32)(), wintypes.DWORD()
        capacity = ctypes.sizeof(user)
        _check(_advapi32.GetTokenInformation(token, _TOKEN_USER, user, capacity, byref(size)))
        return _sid_text(c_void_p(user[0]))
    finally:
        _kernel32.CloseHandle(token)


def only_for(sid: str) -> SecurityAttributes:
    """Attributes for an object that `sid` owns and nobody else can open. Never freed."""
    descriptor = c_void_p()
    convert = _advapi32.ConvertStringSecurityDescriptorToSecurityDescriptorW
    _check(convert(f"O:{sid}D:P(A;;GA;;;{sid})", _SDDL_REVISION, byref(descriptor), None))
    return SecurityAttributes(ctypes.sizeof(SecurityAttributes), descriptor, False)


def read_security(handle: int) -> tuple[str, str]:
    """The SID of an open object's owner, and its owner and access list in SDDL."""
    owner, descriptor, rules = c_void_p(), c_void_p(), wintypes.LPWSTR()
    outputs = byref(owner), None, None, None, byref(descriptor)
    query = _advapi32.GetSecurityInfo
    if failure := query(wintypes.HANDLE(handle), _KERNEL_OBJECT, _OWNER_AND_DACL, *outputs):
        raise ctypes.WinError(failure)
    try:
        convert = _advapi32.ConvertSecurityDescriptorToStringSecurityDescriptorW
        _check(convert(descriptor, _SDDL_REVISION, _OWNER_AND_DACL, byref(rules), None))
        return _sid_text(owner), _take(rules)
    finally:
        _kernel32.LocalFree(descriptor)


def _sid_text(sid: c_void_p) -> str:
    text = wintypes.LPWSTR()
    _check(_advapi32.ConvertSidToStringSidW(sid, byref(text)))
    return _take(text)


def _take(allocated: wintypes.LPWSTR) -> str:
    text = allocated.value or ""
    _kernel32.LocalFree(allocated)
    return text


def _check(succeeded: int) -> None:
    if not succeeded:
        raise ctypes.WinError(ctypes.get_last_error())
