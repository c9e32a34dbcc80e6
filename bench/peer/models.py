"""Exports the Keras models that the benchmarks load, each into a folder of its name."""

import contextlib
import sys
from collections.abc import Callable
from typing import Any

import keras
import numpy as np

layers = keras.layers


def mlp() -> Any:
    hidden = [layers.Dense(64, activation="relu") for _ in range(2)]
    return keras.Sequential([keras.Input([20]), *hidden, layers.Dense(4)])


def convnet() -> Any:
    body = []
    for filters in [32, 64, 128]:
        body += [layers.Conv2D(filters, 3, padding="same", activation="relu") for _ in range(2)]
        body.append(layers.MaxPooling2D())
    return keras.Sequential([keras.Input([64, 64, 3]), *body, layers.GlobalAveragePooling2D(), layers.Dense(10)])


def application(name: str) -> Callable[[], Any]:
    def make() -> Any:
        model = getattr(keras.applications, name)(weights=None, input_shape=(224, 224, 3), classifier_activation=None)
        # With their initial statistics, the norms would let every activation fade to zero.
        for layer in model.layers:
            if isinstance(layer, layers.BatchNormalization):
                layer.momentum = 0.0
        model(np.random.default_rng(1).normal(size=(4, 224, 224, 3)).astype("f"), training=True)
        return model

    return make


def encoder() -> Any:
    """Four layers of 256 on 128 tokens, normalised after each block."""
    h = tokens = keras.Input([128, 256])
    for _ in range(4):
        h = layers.LayerNormalization()(h + layers.MultiHeadAttention(4, 64)(h, h))
        h = layers.LayerNormalization()(h + layers.Dense(256)(layers.Dense(1024, activation="gelu")(h)))
    return keras.Model(tokens, layers.Dense(10)(layers.GlobalAveragePooling1D()(h)))


def vision_transformer() -> Any:
    """Six layers of 192 on 196 patches, normalised before each block."""
    image = keras.Input([224, 224, 3])
    h = layers.Reshape([196, 192])(layers.Conv2D(192, 16, 16)(image))
    for _ in range(6):
        normal = layers.LayerNormalization()(h)
        h = h + layers.MultiHeadAttention(3, 64)(normal, normal)
        h = h + layers.Dense(192)(layers.Dense(768, activation="gelu")(layers.LayerNormalization()(h)))
    return keras.Model(image, layers.Dense(10)(layers.GlobalAveragePooling1D()(h)))


def lstm() -> Any:
    cells = [layers.LSTM(128, return_sequences=True), layers.LSTM(128)]
    return keras.Sequential([keras.Input([100, 32]), *cells, layers.Dense(10)])


def gru() -> Any:
    return keras.Sequential([keras.Input([80, 40]), layers.Bidirectional(layers.GRU(96)), layers.Dense(10)])


def export(name: str) -> None:
    own = {make.__name__: make for make in [mlp, convnet, encoder, vision_transformer, lstm, gru]}
    keras.utils.set_random_seed(1)
    with contextlib.redirect_stdout(sys.stderr):
        own.get(name, application(name))().export(name)


for model_name in sys.argv[1:]:
    export(model_name)
