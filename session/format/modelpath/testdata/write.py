"""Writes Keras files of each kind, the input x.npy, and for those that should load, NAME.npy with what Keras gives."""

import h5py
import keras
import numpy as np
import tf_keras
from house_layers import Double

x = np.float32([[1, -2], [3, 4]])
np.save("x.npy", x)


def save(name, layers, package=keras, **options):
    model = package.Sequential([package.Input([2], name="x"), package.layers.Dense(3, "tanh", name="hidden"), *layers])
    model.save(name, **options)
    np.save(name + ".npy", model(x, training=False))
    return model


augmented = [keras.layers.Reshape((1, 3, 1)), keras.layers.RandomBrightness(0.9, value_range=(-9, 9))]
model = save("plain.keras", [keras.layers.BatchNormalization(), keras.layers.Dropout(0.5), *augmented])
model.save_weights("only.weights.h5")
save("lambda.h5", [keras.layers.Lambda(lambda h: h * 2, output_shape=(3,))])
save("lambda.keras", [keras.layers.Lambda(lambda h: h * 2, output_shape=(3,))])
save("foreign.keras", [Double()])
save("unzipped", [Double()], zipped=False)
save("foreign.h5", [Double()])
save("outside.h5", [])
with h5py.File("outside.h5", "a") as file:
    file["model_weights/more"] = h5py.ExternalLink("only.weights.h5", "/")

inputs = keras.Input([2])
keras.Model(inputs, keras.ops.tanh(keras.layers.Dense(3)(inputs))).save("operation.h5")

inputs = tf_keras.Input([2], name="x")
old = tf_keras.Model(inputs, tf_keras.layers.Dense(3, "hard_sigmoid")(inputs)[:, 1:] * 2)
old.save("old.h5")
np.save("old.h5.npy", old(x))
