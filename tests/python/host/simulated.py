"""Importing this puts the simulated GPU under kernelgate."""

import ctypes
import os

import kernelgate  # noqa: F401  The library needs the core that this loads.

_library = ctypes.CDLL(os.environ["SIMULATED_GPU"])
_library.HoldsCupti.restype = ctypes.c_bool
_library.Malloc.restype = ctypes.c_uint64

wait = _library.Wait
read_back = _library.ReadBack
fault = _library.Fault
drop_record = _library.DropRecord
remove = _library.Remove
share = _library.Share
plant_conflicts = _library.PlantConflicts
holds_cupti = _library.HoldsCupti


def launch(name="kernel", us=10):
    _library.Launch(name.encode(), ctypes.c_int64(round(us * 1000)))


def stall(us):
    _library.Stall(ctypes.c_int64(round(us * 1000)))


class Buffer:
    def __init__(self, mebibytes):
        self._address = _library.Malloc(ctypes.c_uint64(mebibytes << 20))

    def __del__(self, free=_library.Free, wide=ctypes.c_uint64):
        free(wide(self._address))
