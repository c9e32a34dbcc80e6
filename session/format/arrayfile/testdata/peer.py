"""Writes files with NumPy, TensorFlow and Python's own modules, and checks the copies that Go saved."""

import csv
import json
import pathlib
import struct
import sys
import zlib

import numpy as np
import tensorflow as tf

NUMERIC = "b1 i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16".split()
SHAPES = [(), (0, 3), (5,), (33, 70), (3, 1, 4, 5, 2)]
TABLE = {
    "id": ["007", "12", ""],
    "note": ['say "hi", twice', "two\nlines", "héllo"],
    "big": [9007199254740993, -1, 0],
    "x": [0.1, 1e-300, 2.0],
}
DOCUMENT = {"z": [1, 2.0, -1e300, 9007199254740993, None, True], "a": {"text": "é\n😀", "": []}}
RECORDS = [b"\xff" * 0x8B1F, b"", b"text"]  # the first length starts as gzip does
COMPRESSIONS = {"plain.tfrecord": "", "gzip.tfrecord.gz": "GZIP", "unmarked.tfrecords": "GZIP", "zlib.tfrecord": "ZLIB"}


def arrays():
    random = np.random.default_rng(0)
    for code in NUMERIC + ["U3", "S3"]:
        for index, shape in enumerate(SHAPES):
            if code in NUMERIC[1:]:
                size = int(np.prod(shape)) * np.dtype(code).itemsize
                array = np.frombuffer(random.bytes(size), code).reshape(shape)
            else:
                choices = {"b1": [True, False], "U3": ["", "é😀z", "a\0b"], "S3": [b"\xff", b"\xfe\0b"]}[code]
                array = random.choice(np.array(choices, code), shape)
            yield f"{code}_{index}", np.asarray(array)


def variants():
    for name, array in arrays():
        swapped = array.byteswap().view(array.dtype.newbyteorder())
        for form, stored in [("c", array), ("f", array.copy("F")), ("swapped", swapped), ("both", swapped.copy("F"))]:
            yield f"{name}_{form}", array, stored


def images():
    random = np.random.default_rng(1)
    for channels in [1, 2, 3, 4]:
        for dtype in [np.uint8, np.uint16]:
            yield f"image_{channels}_{dtype.__name__}", random.integers(0, np.iinfo(dtype).max, (5, 7, channels), dtype)


def png(array, color_type, **chunks):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    rows = b"".join(b"\0" + row.astype(row.dtype.newbyteorder(">")).tobytes() for row in array)
    header = struct.pack(">IIBBBBB", array.shape[1], array.shape[0], 8 * array.itemsize, color_type, 0, 0, 0)
    parts = {"IHDR": header, **chunks, "IDAT": zlib.compress(rows), "IEND": b""}
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunk(kind.encode(), data) for kind, data in parts.items())


def odd_pngs():
    grey, rgb = np.arange(6, dtype=np.uint8).reshape(2, 3), np.arange(18, dtype=np.uint8).reshape(2, 3, 3)
    yield "grey_key", png(grey, 0, tRNS=b"\0\1")
    yield "rgb_key", png(rgb, 2, tRNS=b"\0\0\0\1\0\2")
    yield "bad_text", png(rgb, 2, tEXt=b"a\0text").replace(b"text", b"test")
    yield "surplus", png(np.concatenate([rgb, rgb]), 2).replace(png(np.concatenate([rgb, rgb]), 2)[:33], png(rgb, 2)[:33])


def write(folder):
    for name, content in odd_pngs():
        (folder / f"{name}.png").write_bytes(content)
    for name, compression in COMPRESSIONS.items():
        with tf.io.TFRecordWriter(str(folder / name), compression) as writer:
            for record in RECORDS:
                writer.write(record)
    (folder / "lines.jsonl").write_text("".join(json.dumps(item) + "\n" for item in DOCUMENT.values()))
    for number, (name, _, stored) in enumerate(variants()):
        with open(folder / f"{name}.npy", "wb") as file:
            np.lib.format.write_array(file, stored, version=(number % 3 + 1, 0))
    np.savez(folder / "stored.npz", **dict(arrays()))
    np.savez_compressed(folder / "compressed.npz", **dict(arrays()))
    for name, array in images():
        (folder / f"{name}.png").write_bytes(png(array, {1: 0, 2: 4, 3: 2, 4: 6}[array.shape[2]]))
    indexes, palette = np.array([[1, 0]], np.uint8), bytes([1, 2, 3, 4, 5, 6])
    (folder / "palette.png").write_bytes(png(indexes, 3, PLTE=palette))
    (folder / "palette_alpha.png").write_bytes(png(indexes, 3, PLTE=palette, tRNS=b"\x07"))
    with open(folder / "table.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([TABLE, *zip(*TABLE.values(), strict=True)])
    (folder / "document.json").write_text(json.dumps(DOCUMENT, indent=1))


def same(got, want, name):
    assert got.shape == want.shape, name
    if want.dtype.kind in "US":
        assert got.tolist() == want.tolist(), name
    else:
        assert got.dtype == want.dtype and got.tobytes() == want.tobytes(), name


def check(folder):
    for name, content in odd_pngs():
        same(np.load(folder / f"{name}.npy"), tf.io.decode_png(content).numpy(), name)
    for name in COMPRESSIONS:
        records = tf.data.TFRecordDataset(str(folder / name), "GZIP" if name.endswith(".gz") else "")
        assert list(records.as_numpy_iterator()) == RECORDS, name
    with open(folder / "lines.jsonl", encoding="utf-8") as file:
        assert [json.loads(line) for line in file] == list(DOCUMENT.values())
    for name, array, _ in variants():
        same(np.load(folder / f"{name}.npy"), array, name)
    for file in ["stored.npz", "compressed.npz"]:
        archive = np.load(folder / file)
        assert archive.files == [name for name, _ in arrays()]
        for name, array in arrays():
            same(archive[name], array, name)
    for name, array in images():
        same(np.load(folder / f"{name}.npy"), array, name)
    assert np.load(folder / "palette.npy").tolist() == [[[4, 5, 6], [1, 2, 3]]]
    assert np.load(folder / "palette_alpha.npy").tolist() == [[[4, 5, 6, 255], [1, 2, 3, 7]]]
    with open(folder / "table.csv", newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert {name: [type(cells[0])(row[name]) for row in rows] for name, cells in TABLE.items()} == TABLE
    assert repr(json.loads((folder / "document.json").read_text("utf-8"))) == repr(DOCUMENT)


if __name__ == "__main__":
    {"write": write, "check": check}[sys.argv[1]](pathlib.Path(sys.argv[2]))
