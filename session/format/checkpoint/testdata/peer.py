"""Stores the checkpoint "ours" again in each of TensorFlow's forms, having checked that it reads "big" alike."""

import numpy as np
import tensorflow as tf

ours, big = tf.train.load_checkpoint("ours"), tf.train.load_checkpoint("big")
dtypes = ours.get_variable_to_dtype_map()


def read(prefix, key):
    return tf.raw_ops.RestoreV2(prefix=prefix, tensor_names=[key], shape_and_slices=[""], dtypes=[dtypes[key]])[0]


tensors = {key: read("ours", key) for key in dtypes}
np.testing.assert_array_equal(tensors["float32"][0, 0], [0, 1, 2])
np.testing.assert_array_equal(tensors["string"][0, 0], [b"", b"1", b"22"])
for key in big.get_variable_to_dtype_map():
    np.testing.assert_array_equal(read("big", key), tensors[key])


def pieces(shard, keys):
    """Cuts each tensor of rank 3 along two axes, and deals the pieces to two shards."""
    names, specs, values = [], [], []
    for key in keys:
        t = tensors[key]
        if t.shape.rank == 3:
            rows, sizes = t.shape[0], " ".join(map(str, t.shape))
            start, length = [(0, rows - 1), (rows - 1, 1)][shard]
            for first, width in [(0, 1), (1, 2)]:
                names.append(key)
                specs.append(f"{sizes} {start},{length}:-:{first},{width}")
                values.append(tf.slice(t, [start, 0, first], [length, -1, width]))
        elif shard == 0:
            names, specs, values = names + [key], specs + [""], values + [t]
    return names, specs, values


old = [key for key in tensors if key not in ["bfloat16", "uint32", "uint64"]]
for shard in range(2):
    names, specs, values = pieces(shard, tensors)
    tf.raw_ops.SaveV2(prefix=f"part{shard}", tensor_names=names, shape_and_slices=specs, tensors=values)
    names, specs, values = pieces(shard, old)
    tf.raw_ops.SaveSlices(filename=f"old-0000{shard}-of-00002", tensor_names=names, shapes_and_slices=specs, data=values)
tf.raw_ops.MergeV2Checkpoints(checkpoint_prefixes=["part0", "part1"], destination_prefix="sharded", delete_old_dirs=False)
tf.raw_ops.Save(filename="single", tensor_names=old, data=[tensors[key] for key in old])
tf.train.CheckpointManager(tf.train.Checkpoint(größe=tf.Variable(3.0)), "run", 2, checkpoint_name="größe").save()
