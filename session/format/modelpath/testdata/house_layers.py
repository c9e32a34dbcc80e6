"""A layer that is not part of Keras."""

import keras


class Double(keras.layers.Layer):
    def call(self, x):
        return x * 2
