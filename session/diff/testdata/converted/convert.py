"""Makes the models in this folder: small networks, and conversions of them with one planted fault each.

Run it from here with TensorFlow 2.19 and Keras 3. Every input is meant to lie between 0 and 1.
"""

from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tensorflow.lite.tools import flatbuffer_utils

layers = keras.layers
random = np.random.default_rng(0)


def convert(source: str, name: str, calibration: Any, ends: Any = tf.int8) -> None:
    converter = tf.lite.TFLiteConverter.from_saved_model(source)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([row[None]] for row in calibration)
    converter.inference_input_type = converter.inference_output_type = ends
    Path(name).write_bytes(converter.convert())


def lose_names(source: str, name: str, reverse_outputs: bool = False) -> None:
    model = flatbuffer_utils.read_model(source)
    model.signatureDefs = None
    graph = model.subgraphs[0]
    for index, tensor in enumerate(graph.tensors):
        tensor.name = f"t{index}"
    if reverse_outputs:
        graph.outputs = graph.outputs[::-1].copy()
    flatbuffer_utils.write_model(model, name)


def residual() -> None:
    def block(x: Any, name: str) -> Any:
        x = layers.Conv2D(6, 3, padding="same", use_bias=False, name=name)(x)
        return layers.ReLU(name=name + "_relu")(layers.BatchNormalization(momentum=0, name=name + "_norm")(x))

    image = keras.Input([6, 6, 3], name="x")
    stem = block(image, "stem")
    joined = layers.Add(name="skip")([stem, block(block(stem, "inner"), "outer")])
    logits = layers.Dense(5, name="logits")(layers.Flatten(name="flat")(joined))
    model = keras.Model(image, layers.Softmax(name="chances")(logits))
    images = random.random([100, 6, 6, 3], dtype=np.float32)
    model(images, training=True)
    model.export("residual", verbose=False)
    convert("residual", "residual.tflite", images)
    convert("residual", "residual_for_pixels.tflite", images * 255)
    convert("residual", "residual_for_dark.tflite", images / 4, ends=tf.float32)
    lose_names("residual.tflite", "residual_nameless.tflite")


def detector() -> None:
    x = keras.Input([8], name="x")
    trunk = layers.Dense(16, activation="relu", name="trunk")(x)
    scores = layers.Dense(4, activation="sigmoid", name="scores")(trunk)
    boxes = layers.Rescaling(900.0, name="pixels")(layers.Dense(4, name="boxes")(trunk))
    rows = random.random([500, 8], dtype=np.float32)
    keras.Model(x, layers.Concatenate(name="joined")([scores, boxes])).export("joined", verbose=False)
    convert("joined", "joined.tflite", rows)
    keras.Model(x, {"score": scores, "box": boxes}).export("apart", verbose=False)
    convert("apart", "apart.tflite", rows)
    lose_names("apart.tflite", "apart_nameless.tflite")
    lose_names("apart.tflite", "apart_reversed.tflite", reverse_outputs=True)


def rescaled() -> None:
    """The converter folds the scale into the weights after it. The second export has another bias."""
    hidden = layers.Dense(6, activation="relu", name="hidden")
    scale = layers.Rescaling(1 / 255, name="scale")
    model = keras.Sequential([keras.Input([4], name="x"), scale, hidden, layers.Dense(3, name="head")])
    model.export("rescaled", verbose=False)
    convert("rescaled", "rescaled.tflite", random.random([100, 4], dtype=np.float32) * 255, ends=tf.uint8)
    hidden.bias.assign(hidden.bias + 1)
    twin = keras.models.clone_model(model)
    twin.set_weights(model.get_weights())
    twin.export("rescaled_biased", verbose=False)


def with_function(name: str, temperature: float) -> None:
    """A signature, and a function beside it that alone uses the temperature."""
    module, spec = tf.Module(), [tf.TensorSpec([None, 2], name="x")]
    module.weight = tf.Variable([1.0, 2.0], name="weight")
    module.temperature = tf.Variable(temperature, name="temperature")
    module.calibrated = tf.function(lambda x: x * module.weight / module.temperature, input_signature=spec)
    tf.saved_model.save(module, name, signatures=tf.function(lambda x: x * module.weight, input_signature=spec))


if __name__ == "__main__":
    keras.utils.set_random_seed(1)
    residual()
    detector()
    rescaled()
    with_function("../cool", 2.0)
    with_function("../warm", 3.0)
    for extra in Path("..").glob("**/fingerprint.pb"):
        extra.unlink()
