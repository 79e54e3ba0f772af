"""Writes one generated picture in each image format and sample layout, with the libraries that users save theirs with.

tst_image_formats expects the same pixels from all. The files are committed, so only a change needs this:

    pip install -r tests/samples/requirements.txt && python tests/samples/make_image_samples.py

A name starts with "grey" or "rgb". One that contains "lossy" has the error of a lossy codec or of 5-bit channels.
"""

import shutil
import struct
from pathlib import Path

import imagecodecs
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import tifffile
from PIL import Image

HEIGHT, WIDTH = 18, 20
Y, X, CHANNEL = np.ogrid[:HEIGHT, :WIDTH, :3]
RGB = (20 + 5 * Y + 3 * X + 40 * CHANNEL).astype(np.uint8)
GREY = RGB[..., 0]
ALPHA = np.broadcast_to(128 + 6 * X, (HEIGHT, WIDTH, 1)).astype(np.uint8)
RGBA = np.dstack([RGB, ALPHA])


def scale_to_bits(pixels: np.ndarray, bit_count: int) -> np.ndarray:
    return np.round(pixels / 255 * (2**bit_count - 1)).astype(np.uint16)


def write_tiffs(directory: Path) -> None:
    def write_tiff(name: str, pixels: np.ndarray, **options: object) -> None:
        tifffile.imwrite(directory / f"{name}.tif", pixels, metadata=None, **options)

    write_tiff("rgb_alpha", RGBA, photometric="rgb", extrasamples=["unassalpha"])
    premultiplied = np.dstack([scale_to_bits(RGB * (ALPHA / 255), 16), scale_to_bits(ALPHA, 16)])
    write_tiff("rgb_premultiplied16", premultiplied, photometric="rgb", extrasamples=["assocalpha"])
    write_tiff("rgb_tiled", RGB, tile=(16, 16), compression="lzw")
    write_tiff(
        "rgb_planar12in16", scale_to_bits(RGB, 12).transpose(2, 0, 1), photometric="rgb", planarconfig="separate"
    )
    write_tiff("rgb_bands14in16", scale_to_bits(RGB, 14), photometric="minisblack", planarconfig="contig")
    write_tiff("rgb_float64", RGB / 255, photometric="rgb", compression="zlib")
    write_tiff(
        "rgb_lossy_ycbcr_tiled",
        RGB,
        tile=(16, 16),
        compression="jpeg",
        subsampling=(1, 1),
        compressionargs={"level": 100},
    )
    write_tiff("rgb_rotated", np.rot90(RGB), extratags=[(274, "H", 1, 6, True)])
    write_tiff("grey_alpha", np.dstack([GREY, ALPHA]), photometric="minisblack", extrasamples=["unassalpha"])
    write_tiff("grey_inverted", 255 - GREY, photometric="miniswhite")
    write_tiff("grey_big_endian16", scale_to_bits(GREY, 16), byteorder=">", rowsperstrip=5)
    write_tiff("grey_bigtiff10in16", scale_to_bits(GREY, 10), bigtiff=True)
    write_tiff("grey_packed12", scale_to_bits(GREY, 12), bitspersample=12)
    write_tiff("grey_signed12in16", scale_to_bits(GREY, 12).astype(np.int16))
    write_tiff("grey_unsigned16in32", scale_to_bits(GREY, 16).astype(np.uint32))
    write_tiff("grey_float16", (GREY / 255).astype(np.float16))
    write_tiff("grey_float32", (GREY / 255).astype(np.float32), compression="zlib", predictor=True)
    Image.fromarray(GREY).convert("P").save(directory / "grey_palette.tif")


def write_pngs(directory: Path) -> None:
    images = {
        "grey12in16": scale_to_bits(GREY, 12),
        "grey_alpha16": scale_to_bits(np.dstack([GREY, ALPHA]), 16),
        "rgb16": scale_to_bits(RGB, 16),
        "rgb_alpha10in16": scale_to_bits(RGBA, 10),
    }
    for name, pixels in images.items():
        (directory / f"{name}.png").write_bytes(imagecodecs.png_encode(pixels))


def write_bmps(directory: Path) -> None:
    def write_masked_bmp(name: str, words: np.ndarray, masks: tuple[int, ...], height: int) -> None:
        header = struct.pack("<IiiHHI20x4I52x", 108, WIDTH, height, 1, 8 * words.itemsize, 3, *masks)
        raster = (words[::-1] if height > 0 else words).tobytes()
        (directory / f"{name}.bmp").write_bytes(struct.pack("<2sI4xI", b"BM", 122 + len(raster), 122) + header + raster)

    Image.fromarray(RGB).save(directory / "rgb.bmp")
    Image.fromarray(RGBA).save(directory / "rgb_alpha.bmp")
    Image.fromarray(GREY).save(directory / "grey_palette.bmp")
    write_masked_bmp("rgb_alpha_top_down", RGBA.view("<u4"), (0xFF, 0xFF00, 0xFF0000, 0xFF000000), -HEIGHT)
    red, green, blue = (scale_to_bits(RGB[..., index], bit_count) for index, bit_count in enumerate((5, 6, 5)))
    write_masked_bmp("rgb_lossy565", red << 11 | green << 5 | blue, (0xF800, 0x7E0, 0x1F, 0), HEIGHT)


def write_netpbms(directory: Path) -> None:
    size = f"{WIDTH} {HEIGHT}"
    Image.fromarray(scale_to_bits(GREY, 12)).save(directory / "grey12in16.pgm")
    Image.fromarray((GREY / 255).astype(np.float32)).save(directory / "grey_float.pfm")
    text = " ".join(map(str, scale_to_bits(GREY, 10).ravel()))
    (directory / "grey_text10.pgm").write_text(f"P2\n# A comment\n{size}\n1023\n{text}\n")
    (directory / "rgb11.ppm").write_bytes(f"P6 {size} 2047\n".encode() + scale_to_bits(RGB, 11).astype(">u2").tobytes())
    header = f"P7\nWIDTH {WIDTH}\nHEIGHT {HEIGHT}\nDEPTH 4\nMAXVAL 255\nTUPLTYPE RGB_ALPHA\nENDHDR\n"
    (directory / "rgb_alpha.pam").write_bytes(header.encode() + RGBA.tobytes())


def write_avifs(directory: Path) -> None:
    images = {
        "rgb_alpha": (RGBA, 8),
        "rgb10": (scale_to_bits(RGB, 10), 10),
        "grey": (GREY, 8),
        "grey12": (scale_to_bits(GREY, 12), 12),
    }
    for name, (pixels, bit_count) in images.items():
        (directory / f"{name}.avif").write_bytes(imagecodecs.avif_encode(pixels, level=100, bitspersample=bit_count))
    # Pillow converts the EXIF orientation to AVIF's own rotation and mirroring.
    stored = [RGB[:, ::-1], RGB[::-1, ::-1], RGB[::-1], RGB.swapaxes(0, 1), np.rot90(RGB)]
    stored += [RGB[::-1, ::-1].swapaxes(0, 1), np.rot90(RGB, -1)]
    for code, pixels in enumerate(stored, 2):
        exif = Image.Exif()
        exif[274] = code
        Image.fromarray(pixels).save(directory / f"rgb_lossy_orientation{code}.avif", quality=100, exif=exif)


def write_other_samples(directory: Path) -> None:
    tifffile.imwrite(
        directory / "five_bands.tif", np.dstack([RGB, GREY, GREY]), photometric="minisblack", planarconfig="contig"
    )
    tifffile.imwrite(directory / "two_pages.tif", np.stack([GREY, GREY // 2]), photometric="minisblack")
    table = pa.table({"file_name": [f"{index}.png" for index in (3, 2, 1, 0)], "label": ["dog", "dog", "cat", "dog"]})
    pq.write_table(table, directory / "metadata.parquet")


def main() -> None:
    root = Path(__file__).parent / "image_formats"
    shutil.rmtree(root, ignore_errors=True)
    (root / "pictures").mkdir(parents=True)
    for write_files in (write_tiffs, write_pngs, write_bmps, write_netpbms, write_avifs):
        write_files(root / "pictures")
    write_other_samples(root)


if __name__ == "__main__":
    main()
