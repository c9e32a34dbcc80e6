"""Exports the models in this folder. Run it from here with TensorFlow 2.19 and Keras 3."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

v1 = tf.compat.v1


def write_graph(name: str, graph: Any) -> None:
    Path(name).write_bytes(graph.SerializeToString())


def version1_flow() -> None:
    v1.disable_control_flow_v2()
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [None, 2], name="x")

        def body(i: Any, v: Any) -> list[Any]:
            return [i + 1, tf.cond(tf.reduce_sum(v) > 1.0, lambda: tf.tanh(v), lambda: tf.multiply(v, 3.0, name="grown"))]

        tf.identity(tf.while_loop(lambda i, _: i < 3, body, [0, x])[1], name="y")
    v1.enable_control_flow_v2()
    write_graph("version1_flow.pb", graph.as_graph_def())


def rebuilt() -> None:
    """One model built twice, so that Keras numbers its layers differently, and frozen by Python."""
    weights = None
    for name in ["first", "second"]:
        x = keras.Input([3], dtype="int32", name="x")
        y = keras.layers.Dense(2)(keras.layers.GRU(2)(keras.layers.Embedding(10, 2)(x)))
        model = keras.Model(x, y)
        weights = weights or model.get_weights()
        model.set_weights(weights)
        model.export(name, verbose=False)
    loaded = tf.saved_model.load("first")
    serve = loaded.signatures["serving_default"]
    write_graph("frozen.pb", convert_variables_to_constants_v2(serve, lower_control_flow=False).graph.as_graph_def())


def inputs() -> None:
    """A signature for each kind of input that random numbers do not suit."""
    signatures = {}

    def signature(*specs: Any) -> Callable[[Any], None]:
        def add(function: Any) -> None:
            signatures[function.__name__] = tf.function(function, input_signature=specs)

        return add

    @signature(tf.RaggedTensorSpec([None, None], tf.float32))
    def ragged(x: Any) -> Any:
        return tf.reduce_sum(x, axis=1)

    @signature(tf.RaggedTensorSpec([None, None, None], tf.string), tf.TensorSpec([None], tf.int64, name="extra"))
    def nested(words: Any, extra: Any) -> Any:
        return tf.reduce_sum(tf.strings.length(words).to_tensor(), axis=[1, 2]) + tf.cast(extra, tf.int32)

    @signature(tf.SparseTensorSpec([None, 5], tf.float32))
    def sparse(x: Any) -> Any:
        return tf.matmul(tf.sparse.to_dense(x), np.ones([5, 2], np.float32))

    @signature(tf.TensorSpec([None], tf.string, name="records"))
    def sequences(records: Any) -> Any:
        context, lists, _ = tf.io.parse_sequence_example(
            records,
            {"user": tf.io.FixedLenFeature([], tf.int64)},
            {"clicks": tf.io.FixedLenSequenceFeature([2], tf.float32), "words": tf.io.VarLenFeature(tf.string)},
        )
        return {"user": context["user"], "clicks": tf.reduce_sum(lists["clicks"], 1), "words": lists["words"].values}

    @signature(tf.TensorSpec([], tf.string, name="record"))
    def sequence(record: Any) -> Any:
        features = {"clicks": tf.io.FixedLenSequenceFeature([], tf.int64)}
        return tf.io.parse_single_sequence_example(record, sequence_features=features)[1]

    @signature(tf.TensorSpec(None, tf.uint8, name="image"))
    def image(image: Any) -> Any:
        pixels = tf.raw_ops.ResizeBilinear(images=tf.expand_dims(image, 0), size=[8, 8]) / 255 - [0.5, 0.4, 0.3]
        return tf.nn.conv2d(pixels, np.ones([3, 3, 3, 2], np.float32), 1, "VALID")

    tf.saved_model.save(tf.Module(), "inputs", signatures=signatures)


if __name__ == "__main__":
    for folder in ["first", "second", "inputs"]:
        shutil.rmtree(folder, ignore_errors=True)
    keras.utils.set_random_seed(1)
    version1_flow()
    rebuilt()
    inputs()
