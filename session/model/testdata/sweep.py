"""Checks tfrepl against Keras on models that are exported in both of Python's ways.

    python sweep.py TFREPL FOLDER NAME...

A name is one of LAYERS or FAMILIES, or "layers" or "families" for all of those. FOLDER/NAME is written by
Model.export and FOLDER/NAME.saved by tf.saved_model.save. FOLDER/NAME.npz holds an input x, the output y,
and dx, the gradient of the sum of y squared, if x is a float. sweep.tfs checks those, and exports each
model again. Python then runs what it wrote.
"""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers

# The side of each family's images: its usual one for the three that are also timed, else its smallest.
FAMILIES = {
    "MobileNetV2": 224,
    "ResNet50": 224,
    "EfficientNetB0": 224,
    "MobileNet": 32,
    "MobileNetV3Small": 32,
    "VGG16": 32,
    "ResNet50V2": 32,
    "ConvNeXtTiny": 32,
    "Xception": 71,
    "InceptionV3": 75,
    "EfficientNetV2B0": 32,
    "DenseNet121": 32,
    "NASNetMobile": 32,
    "InceptionResNetV2": 75,
}


def chain(shape: tuple[int, ...], *steps: Any, dtype: str = "float32") -> Any:
    value = source = keras.Input(shape, dtype=dtype, name="x")
    for step in steps:
        value = step(value)
    return keras.Model(source, value)


def encoder_block(x: Any) -> Any:
    width = x.shape[-1]
    x = layers.LayerNormalization()(x + layers.MultiHeadAttention(4, width // 4)(x, x))
    return layers.LayerNormalization()(x + layers.Dense(width)(layers.Dense(4 * width, activation="gelu")(x)))


LAYERS: dict[str, Callable[[], Any]] = {
    "encoder": lambda: chain((128, 256), *[encoder_block] * 4, layers.GlobalAveragePooling1D(), layers.Dense(10)),
    "LSTM": lambda: chain((100, 32), layers.LSTM(128, return_sequences=True), layers.LSTM(128), layers.Dense(10)),
    "image": lambda: chain(
        (8, 8, 4),
        layers.Conv2D(4, 3, groups=2, padding="same"),
        layers.BatchNormalization(),
        layers.PReLU(),
        layers.SeparableConv2D(4, 3, padding="same"),
        layers.Dropout(0.5),
        layers.Conv2DTranspose(4, 2, strides=2),
        layers.AveragePooling2D(2),
        layers.GroupNormalization(2),
        layers.Flatten(),
        layers.Dense(3),
    ),
    "resizing": lambda: chain(
        (6, 6, 3),
        layers.Rescaling(0.5),
        layers.Resizing(8, 8),
        layers.ZeroPadding2D(),
        layers.Cropping2D(1),
        layers.Conv2D(2, 2, dilation_rate=2, activation="silu"),
        layers.UpSampling2D(),
        layers.CenterCrop(4, 4),
        layers.Permute((3, 1, 2)),
    ),
    "recurrent": lambda: chain(
        (4,),
        layers.Embedding(10, 3, mask_zero=True),
        layers.Bidirectional(layers.GRU(3, return_sequences=True)),
        layers.TimeDistributed(layers.Dense(2)),
        layers.SimpleRNN(2),
        dtype="int32",
    ),
    "sequence": lambda: chain(
        (6, 4),
        layers.Conv1D(4, 2, padding="causal", activation="elu"),
        layers.MaxPooling1D(),
        lambda x: layers.Attention()([x, x]),
        layers.EinsumDense("abc,cd->abd", (None, 4)),
        layers.UnitNormalization(),
        layers.GRU(2),
    ),
    "volume": lambda: chain(
        (4, 4, 4, 2),
        layers.Conv3D(2, 2, padding="same", activation="softplus"),
        layers.MaxPooling3D(),
        layers.ConvLSTM2D(2, 2, padding="same"),
    ),
    "nested": lambda: chain(
        (3,),
        keras.Sequential([layers.Dense(4, activation="selu"), layers.GaussianNoise(1.0), layers.Dense(4)]),
        lambda x: layers.Concatenate()([layers.Multiply()([x, x]), layers.LeakyReLU()(x)]),
        layers.Softmax(),
    ),
}


def build(name: str) -> Any:
    if name in LAYERS:
        return LAYERS[name]()
    side = FAMILIES[name]
    classes = 1000 if side == 224 else 10
    return getattr(keras.applications, name)(weights=None, input_shape=(side, side, 3), classes=classes)


def sample(model: Any, batch: int) -> Any:
    shape = (batch, *model.input.shape[1:])
    if model.input.dtype == "int32":
        return tf.constant(np.random.randint(0, 10, shape), tf.int32)
    return tf.constant(np.random.normal(size=shape), tf.float32)


def export(folder: Path, name: str) -> None:
    keras.backend.clear_session()
    keras.utils.set_random_seed(1)
    model = build(name)
    # With its first statistics, a deep network's activations die away, and any answer would be close enough.
    for layer in model.layers:
        if isinstance(layer, layers.BatchNormalization):
            layer.momentum = 0.0
    model(sample(model, 4 if FAMILIES.get(name) == 224 else 16), training=True)
    model.export(str(folder / name), verbose=False)
    tf.saved_model.save(model, str(folder / f"{name}.saved"))
    x = sample(model, 2)
    with tf.GradientTape() as tape:
        if x.dtype.is_floating:
            tape.watch(x)
        y = model(x)
        loss = tf.reduce_sum(y * y)
    gradient = {"dx": tape.gradient(loss, x)} if x.dtype.is_floating else {}
    np.savez(folder / f"{name}.npz", x=x, y=y, **gradient)


def check_again(folder: Path) -> None:
    copies = sorted(folder.glob("again/*"))
    assert len(copies) == 4 * len(list(folder.glob("*.npz")))
    for copy in copies:
        want = np.load(folder / f"{copy.name.split('.')[0]}.npz")
        serve = tf.saved_model.load(str(copy)).signatures["serving_default"]
        (y,) = serve(tf.constant(want["x"])).values()
        np.testing.assert_allclose(y, want["y"], atol=2e-3 * np.abs(want["y"]).max(), err_msg=copy.name)


def main() -> None:
    tfrepl, folder, *names = sys.argv[1:]
    groups = {"layers": list(LAYERS), "families": list(FAMILIES)}
    for given in names:
        for name in groups.get(given, [given]):
            export(Path(folder), name)
    subprocess.run([tfrepl, str(Path(__file__).with_suffix(".tfs")), folder], check=True)
    check_again(Path(folder))


if __name__ == "__main__":
    main()
