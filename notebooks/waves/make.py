"""Trains the wave classifier that the notebook on TFLite looks into, and converts it. Run it in this folder."""

import tempfile
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

LENGTH = 32
TYPICAL_ENERGY = 300.0
layers = keras.layers
rng = np.random.default_rng(0)


def waves(count: int) -> tuple[Any, Any]:
    """Gives noisy sine, square and sawtooth waves of any loudness, and the number of each one's kind."""
    kinds = rng.integers(0, 3, count)
    phase = (np.linspace(0, 2, LENGTH) + rng.random((count, 1))) % 1
    sine = np.sin(2 * np.pi * phase)
    clean = np.choose(kinds[:, None], [sine, np.sign(sine), 2 * phase - 1])
    noisy = clean + rng.normal(0, 0.05, clean.shape)
    return (noisy * rng.uniform(1, 5, (count, 1))).astype(np.float32), kinds


def classifier(rescaled: bool) -> Any:
    wave = keras.Input([LENGTH], name="wave")
    hidden = layers.Dense(48, activation="relu", name="hidden")(layers.UnitNormalization(name="unit")(wave))
    outline = layers.Dense(16, activation="tanh", name="outline")(hidden)
    energy = layers.Dot(1, name="energy")([wave, wave])
    if rescaled:
        energy = layers.Rescaling(1 / TYPICAL_ENERGY, name="rescale")(energy)
    logits = layers.Dense(3, name="logits")(layers.Concatenate(name="joined")([outline, energy]))
    return keras.Model(wave, {"kind": layers.Softmax()(logits)})


def convert(model: Any, folder: str, path: str) -> None:
    model.export(folder, verbose=False)
    converter = tf.lite.TFLiteConverter.from_saved_model(folder)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: [[waves(500)[0]]]
    converter.inference_input_type = converter.inference_output_type = tf.int8
    Path(path).write_bytes(converter.convert())


keras.utils.set_random_seed(0)
mended, original = classifier(rescaled=True), classifier(rescaled=False)
mended.compile(keras.optimizers.Adam(0.01), {"kind": "sparse_categorical_crossentropy"})
examples, labels = waves(4000)
mended.fit(examples, {"kind": labels}, batch_size=100, epochs=15, verbose=0)

# The two compute the same, since the original has the factor in the weights that read the energy.
weights = mended.get_weights()
weights[-2][-1] /= TYPICAL_ENERGY
original.set_weights(weights)

convert(original, "source", "int8.tflite")
with tempfile.TemporaryDirectory() as scratch:
    convert(mended, scratch, "int8_rescaled.tflite")
examples, labels = waves(200)
np.savez("test.npz", wave=examples, label=labels)
