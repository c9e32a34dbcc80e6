"""Writes 256 JPEG files in a folder for each class, of which a model gets exactly half right."""

import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

model, folder = tf.saved_model.load(sys.argv[1]), Path(sys.argv[2])
random = np.random.default_rng(1)
for batch in range(8):
    # Blobs and some grain, at the usual size of ImageNet's files, take about as long to decode as those.
    blobs = tf.image.resize(random.uniform(0, 255, (32, 12, 16, 3)), (375, 500), "bicubic")
    pixels = tf.saturate_cast(blobs + random.normal(0, 8, blobs.shape), tf.uint8)
    files = [tf.io.encode_jpeg(image, quality=90) for image in pixels]
    decoded = tf.stack([tf.image.resize(tf.io.decode_image(file), (224, 224)) for file in files])
    ranked = np.argsort(model.serve(decoded).numpy(), axis=1)
    for i, file in enumerate(files):
        label = ranked[i, -1 if i % 2 else 0]
        tf.io.write_file(str(folder / str(label) / f"{batch}-{i}.jpg"), file)
