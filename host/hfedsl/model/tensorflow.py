"""TensorFlow and Keras, imported quietly and for the processor alone."""

import os

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
os.environ.setdefault("KERAS_BACKEND", "tensorflow")

import keras
import tensorflow as tf

tf.get_logger().setLevel("ERROR")  # several runs in one process trace a step each, by design

__all__ = ["keras", "tf"]
