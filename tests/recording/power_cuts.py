"""Record a session while logging every write and sync that SQLite makes: `python -m` this module.

It wraps SQLite's own file layer, and so needs a process to itself.
"""

import _sqlite3
import ctypes
import pickle
import sys
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int, c_int64, c_void_p
from pathlib import Path

import dishloop
from dishloop.worlds.pong import make_pong
from tests.serving import eventually

OPEN = CFUNCTYPE(c_int, c_void_p, c_void_p, c_void_p, c_int, c_void_p)
DELETE = CFUNCTYPE(c_int, c_void_p, c_char_p, c_int)
WRITE = CFUNCTYPE(c_int, c_void_p, c_void_p, c_int, c_int64)
TRUNCATE = CFUNCTYPE(c_int, c_void_p, c_int64)
SYNC = CFUNCTYPE(c_int, c_void_p, c_int)
# Places in sqlite3_vfs and sqlite3_io_methods, counted in 64-bit words.
OPEN_AT, DELETE_AT, WRITE_AT, TRUNCATE_AT, SYNC_AT, METHOD_WORDS = 5, 6, 3, 4, 5, 19

log, names, tables, alive = [], {}, {}, []


def wrap(table, place, kind, afterwards):
    original = kind(table[place])

    def call(*arguments):
        status = original(*arguments)
        if status == 0:
            afterwards(*arguments)
        return status

    alive.append(kind(call))
    table[place] = ctypes.cast(alive[-1], c_void_p)


def opened(_, name, file, *__):
    methods = ctypes.cast(file, POINTER(c_void_p))
    names[file] = Path(ctypes.string_at(name).decode()).name if name else ""
    if methods[0] not in tables:
        table = (c_void_p * METHOD_WORDS)(
            *ctypes.cast(methods[0], POINTER(c_void_p))[:METHOD_WORDS]
        )
        wrap(table, WRITE_AT, WRITE, wrote)
        wrap(table, TRUNCATE_AT, TRUNCATE, lambda f, size: log.append(("cut", names[f], size)))
        wrap(table, SYNC_AT, SYNC, lambda f, _: log.append(("sync", names[f])))
        tables[methods[0]] = table
    methods[0] = ctypes.addressof(tables[methods[0]])


def wrote(file, data, size, offset):
    log.append(("write", names[file], offset, ctypes.string_at(data, size)))


def main(path, synchronous):
    find = ctypes.CDLL(getattr(_sqlite3, "__file__", None)).sqlite3_vfs_find
    find.restype = POINTER(c_void_p)
    files = find(None)
    wrap(files, OPEN_AT, OPEN, opened)
    wrap(
        files,
        DELETE_AT,
        DELETE,
        lambda _, name, __: log.append(("delete", Path(name.decode()).name)),
    )
    from dishloop.storage import live

    live.APPEND = live.APPEND.replace("synchronous = FULL", f"synchronous = {synchronous}")
    loop = dishloop.Loop({"culture": "random", "seconds": 30, "seed": 1}, record=path)
    game, tape = make_pong(loop.settings), loop._tape
    for _ in range(10):
        tape.flush()
        eventually(lambda: not tape._recorder.backlog)
        log.append(("stored", None, loop.dish.window))
        loop.play(game, 300)
    log.append(("stored", None, loop.dish.window))
    sys.stdout.buffer.write(pickle.dumps(log))


if __name__ == "__main__":
    main(*sys.argv[1:])
