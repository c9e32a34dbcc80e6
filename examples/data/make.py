"""Writes the made-up data and the small models that the tutorial and the guides use, into this folder."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras import layers

HERE = Path(__file__).parent
SIZE = 16
random = np.random.default_rng(1)


def write_seeds(name: str, count: int) -> None:
    """Three kinds of seed, which overlap a little, from two farms."""
    centres = np.array([[5.0, 2.8, 30.0], [6.0, 3.4, 42.0], [6.6, 2.9, 38.0]])
    rows = ["length,width,weight,farm,kind"]
    for kind in random.integers(0, 3, count):
        farm = random.choice(["north", "south"])
        spread = np.array([0.25, 0.15, 2.5]) * (1.5 if farm == "south" else 1)
        length, width, weight = random.normal(centres[kind], spread)
        rows.append(f"{length:.2f},{width:.2f},{weight:.1f},{farm},{kind}")
    (HERE / name).write_text("\n".join(rows) + "\n")


def draw_shapes(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Pictures of a square frame, a plus or a cross, in one colour on a dark ground."""
    frame, plus = np.ones((5, 5), bool), np.zeros((5, 5), bool)
    frame[1:-1, 1:-1] = False
    plus[2, :] = plus[:, 2] = True
    cross = np.eye(5, dtype=bool) | np.eye(5, dtype=bool)[::-1]
    labels = random.integers(0, 3, count)
    images = random.integers(0, 4, (count, SIZE, SIZE, 3)) * 10
    for image, label in zip(images, labels, strict=True):
        top, left = random.integers(1, SIZE - 5, 2)
        image[top : top + 5, left : left + 5][[frame, plus, cross][label]] = random.integers(120, 256, 3)
    return images.astype(np.uint8), labels


def classifier(pool: type[layers.Layer]) -> keras.Model:
    image = keras.Input((SIZE, SIZE, 3), name="image")
    h = layers.Rescaling(1 / 255, name="scale")(image)
    h = layers.Conv2D(16, 3, padding="same", activation="relu", name="conv1")(h)
    h = pool(2, name="pool")(h)
    h = layers.Conv2D(32, 3, padding="same", activation="relu", name="conv2")(h)
    h = layers.GlobalAveragePooling2D(name="features")(h)
    h = layers.Dense(3, name="logits")(h)
    return keras.Model(image, {"scores": layers.Softmax(name="softmax")(h)}, name="net")


def export(model: keras.Model, name: str) -> None:
    shutil.rmtree(HERE / name, ignore_errors=True)
    model.export(HERE / name, verbose=False)
    (HERE / name / "fingerprint.pb").unlink()
    (HERE / name / "assets").rmdir()


def write_shapes() -> None:
    model = classifier(layers.MaxPooling2D)
    images, labels = draw_shapes(3000)
    model.compile(keras.optimizers.Adam(0.01), "sparse_categorical_crossentropy")
    model.fit(images, {"scores": labels}, epochs=8, verbose=0)
    export(model, "shapes")

    # The same weights behind the wrong kind of pooling.
    rebuilt = classifier(layers.AveragePooling2D)
    rebuilt.set_weights(model.get_weights())
    export(rebuilt, "shapes_rebuilt")

    # Calibrated on pixels from 0 to 1, although the model takes 0 to 255.
    def samples() -> Iterator[list[np.ndarray]]:
        for image in images[:100]:
            yield [image[None].astype(np.float32) / 255]

    converter = tf.lite.TFLiteConverter.from_saved_model(str(HERE / "shapes"))
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = samples
    (HERE / "shapes_int8.tflite").write_bytes(converter.convert())

    images, labels = draw_shapes(120)
    np.savez_compressed(HERE / "shapes_test.npz", image=images, label=labels)
    plus = tf.image.resize(images[labels == 1][0], [64, 64], "nearest")
    tf.io.write_file(str(HERE / "plus.jpg"), tf.io.encode_jpeg(plus, quality=90))


def write_prices() -> None:
    """A model that takes the logarithm of an area, and a table in which one area is -1 for unknown."""
    area, rooms = keras.Input((1,), name="area"), keras.Input((1,), name="rooms")
    h = layers.Concatenate(name="join")([layers.Activation(keras.ops.log, name="log_area")(area), rooms])
    h = layers.Dense(8, activation="relu", name="hidden")(h)
    export(keras.Model({"area": area, "rooms": rooms}, {"price": layers.Dense(1, name="head")(h)}, name="net"), "prices")
    areas = random.integers(20, 200, 500)
    areas[317] = -1
    rows = [f"{size},{max(size, 0) // 30 + 1}" for size in areas]
    (HERE / "flats.csv").write_text("\n".join(["area,rooms", *rows]) + "\n")


if __name__ == "__main__":
    keras.utils.set_random_seed(1)
    write_seeds("seeds_train.csv", 600)
    write_seeds("seeds_test.csv", 200)
    write_shapes()
    write_prices()
