"""Reads one expression a line and writes Python TensorFlow's result as tfs code, or "error: ..."."""

import math
import sys

import numpy as np
import tensorflow as tf


def array(real, imag, dtype, shape):
    values = np.array(real) + 1j * np.array(imag) if imag else real
    return tf.constant(values, dtype, shape) if real else tf.zeros(shape, dtype)


class Names(dict):
    def __missing__(self, name):
        for module in (tf, tf.math, tf.nn, tf.linalg, tf.image, tf.io):
            if hasattr(module, name):
                return getattr(module, name)
        raise KeyError(name)


NAMES = Names(
    array=array,
    arange=tf.range,
    tensor=tf.constant,
    random_normal=tf.random.normal,
    random_uniform=tf.random.uniform,
    inf=math.inf,
    nan=math.nan,
)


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
        results = tf.nest.flatten(eval(line, {}, NAMES))
    except Exception as error:
        print("error:", " ".join(str(error).split())[:200])
    else:
        print("[" + ", ".join(code(tf.convert_to_tensor(result)) for result in results) + "]")
