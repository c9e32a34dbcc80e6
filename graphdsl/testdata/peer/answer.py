"""Reads one expression a line and writes Python TensorFlow's result as tfs code, or "error: ...".

With the argument numpy, the arrays are NumPy's.
"""

import math
import os
import sys

# Only oneDNN has kernels for NCHW and for the gradient of a dilated convolution. This
# fixes the reference alone: the side under test runs as the machine or its caller chooses.
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"

import numpy as np
import tensorflow as tf


def array(real, imag, dtype, shape):
    values = np.array(real) + 1j * np.array(imag) if imag else real
    return tf.constant(values, dtype, shape) if real else tf.zeros(shape, dtype)


def slopes(f, arrays, order):
    """Gradients of an uneven sum of f's results, as slopes in gradients.tfs gives them."""
    inputs = [a for a in arrays if a.dtype.is_floating]
    with tf.GradientTape() as tape:
        tape.watch(inputs)
        results = tf.nest.flatten(f(*arrays) if order == 1 else slopes(f, arrays, order - 1))
        flat = [tf.cast(tf.reshape(y, [-1]), tf.float64) for y in results if y.dtype.is_floating]
        total = sum(tf.reduce_sum(y * tf.sin(tf.cast(tf.range(tf.size(y)) + 1, tf.float64))) for y in flat)
    return [tf.convert_to_tensor(d) for d in tape.gradient(total, inputs, unconnected_gradients="zero")]


class Names(dict):
    def __missing__(self, name):
        for module in (tf, tf.math, tf.nn, tf.linalg, tf.image, tf.io):
            if hasattr(module, name):
                return getattr(module, name)
        raise KeyError(name)


NAMES = Names(
    array=array,
    slopes=slopes,
    arange=tf.range,
    tensor=tf.constant,
    random_normal=tf.random.normal,
    random_uniform=tf.random.uniform,
    truncated_normal=tf.random.truncated_normal,
    random_shuffle=tf.random.shuffle,
    random_categorical=tf.random.categorical,
    inf=math.inf,
    nan=math.nan,
)


if sys.argv[1:] == ["numpy"]:
    NAMES = {**vars(np), "array": lambda *parts: np.asarray(array(*parts))}


def code(result):
    values = result.numpy().reshape(-1) if result.shape.rank else np.array([result.numpy()])
    if result.dtype.is_complex:
        real, imag = values.real.tolist(), values.imag.tolist()
    else:
        real, imag = (values.astype(float) if result.dtype.is_floating else values).tolist(), []
    if result.dtype == tf.uint64:  # too large for a host int
        return f"cast(array({values.astype(np.int64).tolist()}, [], int64, {result.shape.as_list()}), uint64)"
    return f"array({real}, {imag}, {result.dtype.name}, {result.shape.as_list()})"


for line in sys.stdin:
    if "seed=" in line:
        tf.random.set_seed(7)
    try:
        results = tf.nest.flatten(eval(line, NAMES))
    except Exception as error:
        print("error:", " ".join(str(error).split())[:200])
    else:
        print("[" + ", ".join(code(tf.convert_to_tensor(result)) for result in results) + "]")
