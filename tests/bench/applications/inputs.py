"""Test pictures, and darktable's sidecar files."""

import struct
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray


def scene(width: int, height: int) -> NDArray[Any]:
    """Gradients, boxes and noise, as RGB from 0 to 1."""
    rng = np.random.default_rng(1)
    y, x = np.mgrid[:height, :width]
    picture = 0.7 * np.dstack([x / width, y / height, 0.5 + 0.4 * np.sin(x / 37) * np.cos(y / 23)])
    for _ in range(width * height // 3000):
        left, top, (across, down) = rng.integers(width), rng.integers(height), rng.integers(4, 50, 2)
        picture[top : top + down, left : left + across] = rng.random(3)
    return np.clip(cv2.GaussianBlur(picture, (0, 0), 0.8) + rng.normal(0, 0.01, picture.shape), 0, 1)


def opencv_names(colour: Any, on_device: bool) -> dict[str, Any]:
    """What the expressions of `cases.OPENCV` refer to."""
    grey = cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY)
    arrays = {
        "colour": colour,
        "rgba": cv2.cvtColor(colour, cv2.COLOR_BGR2BGRA),
        "grey": grey,
        "moved": np.roll(grey, (2, 3), (0, 1)),
        "real": grey.astype(np.float32),
        "small": grey[:360, :640].copy(),
        "square": grey[:512, :512].astype(np.float32),
    }
    return {"cv2": cv2, "np": np} | {name: cv2.UMat(array) if on_device else array for name, array in arrays.items()}


def write_raw(path: Path, width: int, height: int) -> None:
    """A Bayer mosaic of the scene, as a DNG file."""
    linear = scene(width, height) ** 2.2
    mosaic = linear[..., 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = linear[::2, ::2, 0] * 0.5, linear[1::2, 1::2, 2] * 0.6
    data = (np.clip(mosaic * 1.2, 0, 1) * 16383).astype("<u2").tobytes()
    byte, text, short, long, ratio, signed_ratio = 1, 2, 3, 4, 5, 10
    tags: dict[int, tuple[int, Any]] = {
        254: (long, [0]),  # NewSubfileType
        256: (long, [width]),
        257: (long, [height]),
        258: (short, [16]),  # BitsPerSample
        259: (short, [1]),  # Compression: none
        262: (short, [32803]),  # PhotometricInterpretation: a colour filter array
        271: (text, b"Test\0"),  # Make
        272: (text, b"Scene\0"),  # Model
        273: (long, [8]),  # StripOffsets
        274: (short, [1]),  # Orientation
        277: (short, [1]),  # SamplesPerPixel
        278: (long, [height]),  # RowsPerStrip
        279: (long, [len(data)]),  # StripByteCounts
        284: (short, [1]),  # PlanarConfiguration
        33421: (short, [2, 2]),  # CFARepeatPatternDim
        33422: (byte, [0, 1, 1, 2]),  # CFAPattern: RGGB
        50706: (byte, [1, 4, 0, 0]),  # DNGVersion
        50708: (text, b"Test Scene\0"),  # UniqueCameraModel
        50717: (long, [16383]),  # WhiteLevel
        50721: (signed_ratio, [0.67, -0.06, -0.1, -0.43, 1.24, 0.21, -0.09, 0.21, 0.57]),  # ColorMatrix1
        50728: (ratio, [0.5, 1, 0.6]),  # AsShotNeutral
        50778: (short, [21]),  # CalibrationIlluminant1: D65
    }
    directory, rest = b"", b""
    for tag, (kind, values) in tags.items():
        if kind >= ratio:
            value = b"".join(struct.pack("<ii", round(v * 10000), 10000) for v in values)
        else:
            value = struct.pack(f"<{len(values)}{'BBHI'[kind - 1]}", *values)
        if len(value) > 4:
            offset = 14 + len(data) + 12 * len(tags) + len(rest)
            value, rest = struct.pack("<I", offset), rest + value + bytes(len(value) % 2)
        directory += struct.pack("<HHI4s", tag, kind, len(values), value)
    header = b"II*\0" + struct.pack("<I", 8 + len(data))
    path.write_bytes(header + data + struct.pack("<H", len(tags)) + directory + bytes(4) + rest)


def sidecar(modules: list[tuple[str, int, bytes]]) -> str:
    """A history that turns on each (module, version, parameters)."""
    steps = "".join(
        f'<rdf:li darktable:num="{number}" darktable:operation="{name}" darktable:enabled="1" '
        f'darktable:modversion="{version}" darktable:params="{parameters.hex()}" darktable:multi_name="" '
        'darktable:multi_priority="0"/>'
        for number, (name, version, parameters) in enumerate(modules)
    )
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        '<rdf:Description rdf:about="" xmlns:darktable="http://darktable.sf.net/" darktable:xmp_version="5" '
        f'darktable:auto_presets_applied="0" darktable:iop_order_version="2" darktable:history_end="{len(modules)}">'
        f"<darktable:history><rdf:Seq>{steps}</rdf:Seq></darktable:history></rdf:Description></rdf:RDF></x:xmpmeta>"
    )
