"""The arrays in a file from `torch.save`, read as weights only and without torch.

Its pickle may name only the few functions that rebuild arrays of numbers, and each of those names
stands for a function here. torch's own loader would take seconds to import, and refuses the NumPy
arrays that most methods save.
"""

import io
import pickle
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from sam3d.common.arrays import Array
from sam3d.errors import Sam3dError
from sam3d.scans.limits import MAX_SURFACE_BYTES, require_within

_STORAGES = {
    "Bool": "?", "Byte": "u1", "Char": "i1", "Short": "<i2", "Int": "<i4", "Long": "<i8",
    "Half": "<f2", "Float": "<f4", "Double": "<f8",
}  # fmt: skip


def read_torch_file(path: Path) -> Any:
    """Its dicts, lists, text and numbers, with every tensor as a NumPy array."""
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(entry.file_size for entry in archive.infolist())
            require_within(size, MAX_SURFACE_BYTES, "bytes", path, "Save the labels alone.")
            return _Unpickler(archive, path).load()
    except OSError as error:
        raise Sam3dError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except Sam3dError:
        raise
    except Exception as error:  # a damaged pickle can raise anything
        raise Sam3dError(
            f"{path} is damaged, or not from torch.save of PyTorch 1.6 or later. Save it again."
        ) from error


class _Unpickler(pickle.Unpickler):
    def __init__(self, archive: zipfile.ZipFile, path: Path) -> None:
        (name,) = (name for name in archive.namelist() if name.endswith("/data.pkl"))
        super().__init__(io.BytesIO(archive.read(name)))
        self._archive, self._folder, self._path = archive, name.removesuffix(".pkl"), path
        self._storages: dict[str, Array] = {}

    def find_class(self, module: str, name: str) -> Any:
        if module == "torch" and (kind := _STORAGES.get(name.removesuffix("Storage"))):
            return kind
        if function := _ALLOWED.get(f"{module.replace('numpy.core', 'numpy._core')}.{name}"):
            return lambda *arguments: function(*arguments)  # a pickle can alter what it is given
        raise Sam3dError(
            f"{self._path} is a pickle that needs {module}.{name}, which could run code. Only "
            "arrays and numbers are read: save the labels alone."
        )

    def persistent_load(self, identity: Any) -> Array:
        _, kind, key, *_ = identity
        if key not in self._storages:
            content = self._archive.read(f"{self._folder}/{key}")
            self._storages[key] = np.frombuffer(content, _NumberType(kind).dtype)
        return self._storages[key]


class _NumberType:
    """Stands for a NumPy dtype, so that no array of objects or records can be built."""

    def __init__(self, name: str, *_: object) -> None:
        self.dtype = np.dtype(name)
        if self.dtype.kind not in "biuf":
            raise TypeError(f"{name} is no type of number")

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


class _PickledArray(np.ndarray[Any, Any]):
    def __setstate__(self, state: Any) -> None:
        version, shape, kind, is_fortran, content = state
        super().__setstate__((version, shape, _NumberType(kind.dtype).dtype, is_fortran, content))


def _tensor(storage: Array, offset: int, shape: Any, strides: Any, *_: object) -> Array:
    size = storage.itemsize
    return np.ndarray(shape, storage.dtype, storage, offset * size, [n * size for n in strides])


_ALLOWED: dict[str, Callable[..., Any]] = {
    "torch._utils._rebuild_tensor_v2": _tensor,
    "collections.OrderedDict": dict,
    "numpy.dtype": _NumberType,
    "numpy.ndarray": lambda: None,
    "numpy.array": lambda values, kind: np.array(values, _NumberType(kind).dtype),
    "numpy._core.multiarray._reconstruct": lambda *_: _PickledArray((0,)),
    "numpy._core.multiarray.scalar": lambda kind, content: np.frombuffer(content, kind.dtype)[0],
    "_codecs.encode": lambda text, _: text.encode("latin-1"),
    "__builtin__.bytes": lambda: b"",
}
