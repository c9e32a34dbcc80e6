"""Converts a model to TFLite, or times TFLite's interpreter on one.

lite.py convert FOLDER FORM    writes FOLDER_FORM.tflite, and images.npy
lite.py first FILE             prints the first result as soon as there is one
lite.py warm FILE              prints the seconds of a warm call, and its result
"""

import os
import statistics
import sys
import time
from pathlib import Path

import numpy as np
import tensorflow as tf


def convert(folder: str, form: str) -> None:
    images = np.random.default_rng(0).normal(size=(32, 224, 224, 3)).astype(np.float32)
    np.save("images.npy", images)
    np.save("image.npy", images[:1])
    converter = tf.lite.TFLiteConverter.from_saved_model(folder)
    if form == "int8":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: [[images[:8]]]
    Path(f"{folder}_{form}.tflite").write_bytes(converter.convert())


def call(path: str, repeats: int) -> tuple[float, float]:
    """Gives the median time of a call, and the norm of the output."""
    run = tf.lite.Interpreter(path, num_threads=os.cpu_count()).get_signature_runner()
    inputs = {key: np.load("image.npy") for key in run.get_input_details()}
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        output = run(**inputs)["output_0"]
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), float(np.linalg.norm(output))


if sys.argv[1] == "convert":
    convert(*sys.argv[2:])
elif sys.argv[1] == "first":
    print(call(sys.argv[2], 1)[1], flush=True)
else:
    print(*call(sys.argv[2], 101))
