"""Writes checkpoints of every kind into a folder, and prints what TensorFlow's own reader finds in them."""

import json
import os
import sys

import tensorflow

tf = tensorflow.compat.v1
DTYPES = "float16 bfloat16 float32 float64 complex64 complex128 int8 int16 int32 int64 uint8 uint16 uint32 uint64 bool"


def write_tensors(name, tensors):
    names = list(tensors)
    tf.raw_ops.SaveV2(prefix=name, tensor_names=names, shape_and_slices=[""] * len(names), tensors=[*tensors.values()])


def write_with_saver(name, partitioner=None, **options):
    with tf.Graph().as_default(), tf.Session(config=tf.ConfigProto(device_count={"CPU": 2})) as session:
        for number in range(2):
            with tf.device(f"/cpu:{number}"):
                tf.get_variable(f"layer{number}/W", (10, 3), partitioner=partitioner)
        session.run(tf.global_variables_initializer())
        tf.train.Saver(**options).save(session, os.path.abspath(name), write_meta_graph=False)


def main():
    os.chdir(sys.argv[1])
    write_tensors("dtypes", {name: tf.zeros([2], name) for name in [*DTYPES.split(), "string"]})
    shapes = [(), (0,), (3, 0, 2), (1,) * 7, (200, 130), (0, 2**40)]
    write_tensors("shapes", {f"größe {number}/W": tf.zeros(shape) for number, shape in enumerate(shapes)})
    one = tf.zeros([1])
    write_tensors("many_blocks", {f"{number:04d}/{'long_name' * 30}": one for number in range(2500)})
    write_with_saver("sharded", sharded=True)
    write_with_saver("partitioned", tf.fixed_size_partitioner(3))
    write_with_saver("v1", write_version=1)
    write_with_saver("v1_sharded", write_version=1, sharded=True)
    found = {}
    for name in ("dtypes", "shapes", "many_blocks", "sharded", "partitioned"):
        reader = tf.train.NewCheckpointReader(name)
        dtypes = reader.get_variable_to_dtype_map()
        found[name] = {key: [shape, dtypes[key].name] for key, shape in reader.get_variable_to_shape_map().items()}
    print(json.dumps(found), flush=True)
    os._exit(0)  # TensorFlow takes seconds to shut down in order.


if __name__ == "__main__":
    main()
