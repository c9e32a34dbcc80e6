"""Writes data sets with what scikit-learn makes of them and logs with TensorBoard's writers, and reads our logs."""

import json

import numpy as np
import tensorflow as tf
from sklearn import metrics
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.summary import Writer

random = np.random.default_rng(5)
cases = []


def classified(labels, guesses, classes):
    options = {"labels": range(classes), "average": None, "zero_division": np.nan}
    return {
        "accuracy": metrics.accuracy_score(labels, guesses),
        "precision": metrics.precision_score(labels, guesses, **options).tolist(),
        "recall": metrics.recall_score(labels, guesses, **options).tolist(),
        "confusion": metrics.confusion_matrix(labels, guesses, labels=range(classes)).tolist(),
    }


def expected(kind, x, y):
    if kind == "regression":
        x = x.astype(np.float64)
        rmse = metrics.mean_squared_error(y, x) ** 0.5
        return {"mae": metrics.mean_absolute_error(y, x), "rmse": rmse}, ((x - y) ** 2).mean(1)
    if kind == "binary":
        found, positive = classified(y, x[:, 0] > 0.5, 2), x[:, 0]
        losses = np.abs(y - positive.astype(np.float64))
    else:
        p = x if kind == "probabilities" else tf.nn.softmax(x.astype(np.float64)).numpy()
        found, positive = classified(y, x.argmax(1), x.shape[1]), p[:, 1]
        losses = -p[np.arange(len(y)), y]
    if x.shape[1] <= 2:
        found["auc"] = metrics.roc_auc_score(y, positive) if len(set(y)) == 2 else None
    return found, losses


for kind, width in [("binary", 1), ("regression", 1), ("regression", 3)] + [
    (kind, width) for kind in ["logits", "probabilities"] for width in [2, 7]
]:
    for rows in [9, 3000]:
        x = random.normal(size=(rows, width)).astype(np.float32)
        y = (x + random.normal(size=x.shape)).argmax(1)
        if kind == "regression":
            y = x + random.normal(size=x.shape)
        elif kind == "binary":
            x = np.round(random.random(size=x.shape), 1).astype(np.float32)  # with many ties
            y = (random.random(rows) < x[:, 0]).astype(np.int64)
        elif kind == "probabilities":
            x = tf.nn.softmax(x).numpy()
        group = random.integers(3, size=rows)
        path = f"set{len(cases)}.npz"
        np.savez_compressed(path, x=np.asfortranarray(x) if rows < 10 else x, y=y, group=group)
        whole, losses = expected(kind, x, y)
        slices = [[int(g), expected(kind, x[group == g], y[group == g])[0]] for g in np.unique(group)]
        worst = np.argsort(-losses, kind="stable")[:5].tolist()
        cases.append({"path": path, "width": width, "whole": whole, "slices": slices, "worst": worst})

with tf.summary.create_file_writer("theirs/eager").as_default():
    for step in [0, 5]:
        tf.summary.scalar("loss", step / 2, step)
        tf.summary.histogram("weights", [1.0, 2.0], step)
        tf.summary.text("note", "text", step)
with tf.Graph().as_default(), tf.compat.v1.summary.FileWriter("theirs/graph") as writer:
    for step in [0, 5]:
        writer.add_summary(tf.compat.v1.Summary(value=[{"tag": "loss", "simple_value": step / 2}]), step)
own = Writer("theirs/own")
for step in [0, 5]:
    own.add_scalar("loss", step / 2, step)
own.close()

ours = EventAccumulator("ours").Reload()
read = {tag: [[point.step, point.value] for point in ours.Scalars(tag)] for tag in ours.Tags()["scalars"]}
with open("peer.json", "w") as file:
    json.dump({"cases": cases, "read": read}, file)
