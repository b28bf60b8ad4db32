"""Values that cannot change once they are checked, since compiled kernels trust those checks."""

from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from gridcore.errors import InputError
from gridcore.jit import Array

T = TypeVar("T")


def numbers(name: str, given: object, dtype: DTypeLike = float, copy: bool = False) -> Array:
    """`given` as a C-ordered array of `dtype`. Raises `InputError` if that would change a value."""
    try:
        array = np.asarray(given)
        if array.dtype.kind not in "biufO":
            raise TypeError
        with np.errstate(invalid="ignore"):
            cast = np.array(array, dtype, order="C", copy=copy or None)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must be a rectangular array of real numbers") from None
    if cast.dtype.kind == "i" and array.dtype != cast.dtype and not np.array_equal(array, cast):
        raise InputError(f"{name} must be whole numbers below 2^{8 * cast.itemsize - 1}")
    return cast


def read_only(array: Array) -> Array:
    """A view of a C-ordered array, on which numpy refuses to set `flags.writeable` again."""
    return np.frombuffer(array.reshape(-1).data.toreadonly(), array.dtype).reshape(array.shape)


class Guarded(Generic[T]):
    """A dataclass field that gives each reader a new view or copy, made by `hand_out`.

    Even a read-only array needs this, because its `shape` and `dtype` can be assigned to.
    """

    def __init__(self, hand_out: Callable[[T], T]) -> None:
        self._hand_out = hand_out

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type | None = None) -> T:
        if instance is None:  # this tells `dataclass` that the field has no default
            raise AttributeError(self._name)
        return self._hand_out(instance.__dict__[self._name])

    def __set__(self, instance: object, value: T) -> None:
        instance.__dict__[self._name] = value


class Fixed(Generic[T]):
    """An attribute that reports an env's argument. Changing it would not change the env."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type | None = None) -> T:
        if instance is None or self._name not in instance.__dict__:
            raise AttributeError(self._name)
        return instance.__dict__[self._name]

    def __set__(self, instance: object, value: T) -> None:
        if instance.__dict__.setdefault(self._name, value) != value:
            raise InputError(
                f"{self._name} is fixed once the env is made; make one with {self._name}={value!r}"
            )
