"""Decoding an image of any colour mode and depth into 8-bit red, green, blue and alpha."""

import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from gridcore.errors import InputError, LimitError

_PHOTOMETRIC_TAG, _WHITE_IS_ZERO = 262, 0  # from the TIFF specification


def open_rgba(path: Path, check_size: Callable[[tuple[int, int]], object]) -> Image.Image:
    """Decode an image, once `check_size` has accepted its (height, width)."""
    try:
        with (
            warnings.catch_warnings(action="error", category=Image.DecompressionBombWarning),
            path.open("rb") as file,  # Pillow would map a path, which locks it on Windows
            Image.open(file) as picture,
        ):
            check_size((picture.height, picture.width))
            if picture.mode.startswith(("I", "F")):  # Pillow would clip these, not scale them
                return _deep_grey(picture).convert("RGBA")
            return picture.convert("RGBA")
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise LimitError(
            f"the image is over the limit of {Image.MAX_IMAGE_PIXELS:,} pixels"
        ) from None
    except (Image.UnidentifiedImageError, SyntaxError):
        raise InputError("this is not an image, or it is damaged") from None


def _deep_grey(picture: Image.Image) -> Image.Image:
    """Scale grey of 16 or 32 bits to 8.

    Programs save arrays of 0 to 255 at any depth, so the depth does not say which value is
    white. The smallest usual range that holds every pixel does.
    """
    values = np.asarray(picture, np.float32)  # it holds any grey of 16 bits exactly
    low, high = values.min().item(), values.max().item()
    if not 0 <= low <= high < 2**16:
        raise InputError(
            f"its grey values go from {low:g} to {high:g}; save it with 0 as black, 255 as white"
        )
    if picture.mode == "F" and high <= 1:
        grey = np.rint(values * 255)
    elif high <= 255 and picture.format != "PPM":  # Pillow stretches a deep PGM to 16 bits
        grey = np.rint(values)
    else:
        grey = values // 256
    if picture.format == "TIFF" and picture.getexif().get(_PHOTOMETRIC_TAG) == _WHITE_IS_ZERO:
        grey = 255 - grey
    alpha = np.where(values == picture.info.get("transparency", -1), np.uint8(0), np.uint8(255))
    return Image.fromarray(np.dstack([grey.astype(np.uint8), alpha]))
