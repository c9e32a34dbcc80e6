"""Writes the small files that the tests without Python read.

Usage: fixtures.py ../../../../format/tflite/testdata
"""

import sys
import tempfile
from pathlib import Path

import keras
import tensorflow as tf
import tf_keras
from keras import layers
from networks import Counter, convert, normal, pruned, save


class Borrower(tf.Module):
    """Has a signature for each kind of op that TFLite borrows from TensorFlow."""

    @tf.function(input_signature=[tf.TensorSpec([2])])
    def erf(self, x):
        return {"y": tf.math.erf(x) + 1, "plain": x * 2}

    @tf.function(input_signature=[tf.TensorSpec([], tf.string)])
    def read(self, path):
        return {"text": tf.io.read_file(path)}

    @tf.function(input_signature=[tf.TensorSpec([], tf.string)])
    def write(self, path):
        tf.io.write_file(path, "written")
        return {"done": tf.constant(1)}


class Growing(tf.Module):
    """Has the ops in which one number decides how large a result is."""

    @tf.function(input_signature=[tf.TensorSpec([1, 4, 4, 2])])
    def call(self, x):
        weights = tf.ones([2, 2, 2, 2])
        x = tf.tile(tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]], constant_values=1), [1, 2, 1, 1])
        x = tf.nn.conv2d(tf.image.resize(x, [8, 8]), weights, 1, "SAME", dilations=2)
        x = tf.nn.conv2d_transpose(x, weights, [1, 16, 16, 2], 2)
        x = tf.nn.avg_pool2d(tf.nn.max_pool2d(x, 2, 2, "SAME"), 3, 2, "SAME")
        return {"y": tf.one_hot(tf.argmax(x, -1), 3)}


def write(name, network, forms, sample=None):
    with tempfile.TemporaryDirectory() as source:
        save(network, source)
        for form in forms:
            (Path(sys.argv[1]) / f"{name}_{form}.tflite").write_bytes(convert(source, form, sample))


keras.utils.set_random_seed(0)
tf_keras.utils.set_random_seed(0)
stem = [layers.Conv2D(4, 3, name="stem"), layers.BatchNormalization(), layers.ReLU(name="rectify"), layers.Flatten()]
head = [layers.Dense(16, activation="tanh", name="hidden"), layers.Dense(3, name="head")]
write(
    "small",
    keras.Sequential([keras.Input([6, 6, 2], name="x"), *stem, *head]),
    ["float32", "dynamic", "int8"],
    normal(1, 6, 6, 2),
)
write("pruned", pruned(), ["sparse"])
write("counter", Counter(), ["float32"])
write("lstm", tf_keras.Sequential([tf_keras.Input([2, 3], 1, name="x"), tf_keras.layers.LSTM(2)]), ["float32"])
write("borrower", Borrower(), ["flex"])
write("growing", Growing(), ["float32"])
