import numpy as np

from hfedsl.model.optimizers import Adam
from hfedsl.model.tensorflow import keras


def test_adam_equals_keras_adamw_with_cosine_decay():
    random = np.random.default_rng(0)
    ours, adam = random.normal(size=20).astype(np.float32), Adam(20, 0.01, 0.2, steps=30)
    schedule = keras.optimizers.schedules.CosineDecay(0.01, 30)
    theirs, adamw = keras.Variable(ours), keras.optimizers.AdamW(schedule, 0.2, *Adam.BETAS)
    for step in range(1, 31):
        gradient = random.normal(size=20).astype(np.float32)
        ours = adam.apply(ours, gradient, step)
        adamw.apply([keras.ops.convert_to_tensor(gradient)], [theirs])
    np.testing.assert_allclose(ours, theirs.numpy(), atol=1e-5)
