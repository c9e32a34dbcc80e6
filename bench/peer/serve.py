"""Makes the Keras models, then times the work named on each line of standard input."""

import contextlib
import gc
import statistics
import sys
import time

import keras
import work


def export_models() -> None:
    keras.utils.set_random_seed(1)
    layers = keras.layers
    mlp = [layers.Dense(64, activation="relu"), layers.Dense(64, activation="relu"), layers.Dense(4)]
    convnet = []
    for filters in [32, 64, 128]:
        convnet += [layers.Conv2D(filters, 3, padding="same", activation="relu") for _ in range(2)]
        convnet.append(layers.MaxPooling2D())
    convnet += [layers.GlobalAveragePooling2D(), layers.Dense(10)]
    with contextlib.redirect_stdout(sys.stderr):
        keras.Sequential([keras.Input([20]), *mlp]).export("mlp")
        keras.Sequential([keras.Input([64, 64, 3]), *convnet]).export("convnet")
        keras.applications.MobileNetV2(weights=None, classifier_activation=None).export("mobilenet")


def measure(step: work.Step) -> float:
    """Times a step as measure.tfs does."""

    def seconds_per_step(steps: int) -> float:
        start = time.perf_counter()
        for _ in range(steps):
            step()
        return (time.perf_counter() - start) / steps

    step()
    steps = 1
    while seconds_per_step(steps) * steps < 0.04:
        steps *= 2
    return statistics.median(seconds_per_step(steps) for _ in range(5))


def main() -> None:
    export_models()
    print("ready", flush=True)
    for line in sys.stdin:
        name, size = line.split()
        forms = [(measure(step), float(check), form) for form, step, check in getattr(work, name)(int(size))]
        gc.collect()
        print(*min(forms), flush=True)


main()
