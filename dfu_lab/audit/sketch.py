"""What the search for copies keeps of a photo. None of it needs pretrained weights."""

import hashlib
from dataclasses import asdict, dataclass

import cv2
import numpy as np

from dfu_lab.registration.keypoints import Keypoints, find_keypoints
from dfu_lab.registration.matching import unit
from dfu_lab.registration.padding import unpadded

LONGEST = 768
KEYPOINTS = 2000
THUMBNAIL = 16


@dataclass(frozen=True, slots=True)
class Sketch:
    """A photo without its padding, at most `LONGEST` pixels long.

    Attributes:
        checksum: Of the decoded pixels, so equal for one picture in two lossless formats.
        grey: uint8 `[H, W]`.
        thumbnail: float32 `[THUMBNAIL, THUMBNAIL]` of length 1: the layout, less the lighting.
    """

    checksum: bytes
    grey: np.ndarray
    thumbnail: np.ndarray
    keypoints: Keypoints

    def arrays(self) -> dict[str, np.ndarray]:
        checksum = np.frombuffer(self.checksum, np.uint8)
        return {"checksum": checksum, "grey": self.grey, "thumbnail": self.thumbnail} | asdict(self.keypoints)

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Sketch":
        rest = dict(arrays)
        return cls(rest.pop("checksum").tobytes(), rest.pop("grey"), rest.pop("thumbnail"), Keypoints(**rest))


def shrunk(grey: np.ndarray, factor: float) -> np.ndarray:
    """`grey` scaled by `factor`, if that makes it smaller."""
    if factor >= 1:
        return grey
    height, width = (max(round(side * factor), 1) for side in grey.shape)
    return cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA)


def sketch(pixels: np.ndarray) -> Sketch:
    """Describe RGB uint8 `[H, W, 3]` pixels."""
    checksum = hashlib.sha256(str(pixels.shape).encode())
    checksum.update(np.ascontiguousarray(pixels).data)
    grey = cv2.cvtColor(unpadded(pixels), cv2.COLOR_RGB2GRAY)
    grey = shrunk(grey, LONGEST / max(grey.shape))
    small = cv2.resize(grey.astype(np.float32), (THUMBNAIL, THUMBNAIL), interpolation=cv2.INTER_AREA)
    layout = unit((small - cv2.GaussianBlur(small, (0, 0), 2)).ravel()).reshape(small.shape)
    # Stretching the contrast gives a darkened copy the same keypoints as its original.
    stretched = cv2.normalize(grey, np.empty_like(grey), 0, 255, cv2.NORM_MINMAX)
    return Sketch(checksum.digest(), grey, layout, find_keypoints(stretched, KEYPOINTS))
