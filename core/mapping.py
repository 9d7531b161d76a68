"""Arrays in memory-mapped files, which travel to other processes as a path and an offset."""

import pickle
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import cloudpickle
import numpy as np

# By path and time of change: a file that was built again is not the one that is still mapped.
_mapped: WeakValueDictionary[tuple[Path, int], np.memmap] = WeakValueDictionary()


def mapped_bytes(path: Path) -> np.ndarray:
    key = path, path.stat().st_mtime_ns
    content = _mapped.get(key)
    if content is None:
        content = _mapped.setdefault(key, np.memmap(path, np.uint8, "r"))
    return np.asarray(content)


def pack(value: Any) -> bytes:
    """A value on its way between a driver and a worker. It is never written to a file."""
    files = [(path, content) for (path, _), content in _mapped.copy().items() if path.exists()]
    places = []

    def travels_whole(buffer: pickle.PickleBuffer) -> bool:
        data = np.frombuffer(buffer.raw(), np.uint8)
        for path, content in files:
            if 0 <= (offset := data.ctypes.data - content.ctypes.data) < len(content):
                places.append((path, slice(offset, offset + len(data))))
                return False
        return True

    return pickle.dumps((cloudpickle.dumps(value, 5, travels_whole), places), 5)


def unpack(packed: bytes) -> Any:
    pickled, places = pickle.loads(packed)
    return pickle.loads(pickled, buffers=(mapped_bytes(path)[part].data for path, part in places))
