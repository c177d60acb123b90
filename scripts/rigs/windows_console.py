"""Runs on Windows: `windows_console.py FOLDER ARGUMENT...` runs Python with these arguments in a console of its own.

Once FOLDER/event holds the number of a console event, that is sent as Windows sends it: on a new thread in each process
of the console. At the end, the text on the console's screen is left in FOLDER/screen.
"""

import _winapi
import ctypes
import msvcrt
import os
import subprocess
import sys
import time
from ctypes import wintypes
from pathlib import Path

CTRL_CLOSE_EVENT = 2
CLOSING_LIMIT = 5000  # milliseconds, after which Windows ends a process whose window was closed

kernel = ctypes.WinDLL("kernel32")
kernel.CreateRemoteThread.restype = wintypes.HANDLE


def send(event, pid):
    process = _winapi.OpenProcess(_winapi.PROCESS_ALL_ACCESS, False, pid)
    routine = ctypes.WinDLL("kernelbase").CtrlRoutine
    thread = kernel.CreateRemoteThread(wintypes.HANDLE(process), None, 0, routine, ctypes.c_void_p(event), 0, None)
    if event == CTRL_CLOSE_EVENT:
        _winapi.WaitForSingleObject(thread, CLOSING_LIMIT)
        kernel.TerminateProcess(wintypes.HANDLE(process), 1)


def screen(handle, width=80, height=150):
    text = ctypes.create_unicode_buffer(width * height)
    kernel.ReadConsoleOutputCharacterW(handle, text, len(text), 0, ctypes.byref(wintypes.DWORD()))
    return text.value


def main(folder, arguments):
    console = os.open("CONOUT$", os.O_RDWR)
    child = subprocess.Popen([sys.executable, *arguments], stdout=console, stderr=sys.stderr)
    while child.poll() is None and not (folder / "event").exists():
        time.sleep(0.05)
    if child.poll() is None:
        pids = (wintypes.DWORD * 16)()
        for pid in set(pids[: kernel.GetConsoleProcessList(pids, len(pids))]) - {os.getpid()}:
            send(int((folder / "event").read_text()), pid)
    child.wait()
    (folder / "screen").write_text(screen(wintypes.HANDLE(msvcrt.get_osfhandle(console))), "utf-8")
    return child.returncode


if __name__ == "__main__":
    if sys.argv[1] == "--inside":
        sys.exit(main(Path(sys.argv[2]), sys.argv[3:]))
    inside = [sys.executable, __file__, "--inside", *sys.argv[1:]]
    sys.exit(subprocess.call(inside, stderr=sys.stderr, creationflags=subprocess.CREATE_NO_WINDOW))
