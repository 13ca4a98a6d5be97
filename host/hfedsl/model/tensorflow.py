"""TensorFlow and Keras, imported quietly and for the processor alone."""

import os

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
# Or a sum is divided among the processors, and their number changes the model.
os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
os.environ.setdefault("KERAS_BACKEND", "tensorflow")

import keras
import tensorflow as tf

tf.get_logger().setLevel("ERROR")  # several runs in one process trace a step each, by design

__all__ = ["keras", "tf"]
