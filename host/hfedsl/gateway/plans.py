"""What a recipe asks of a wearable, in the protocol's terms."""

import numpy as np

from hfedsl.gateway.sensing import augmentation_for
from hfedsl.link.wearable import Plan
from hfedsl.model.architecture import Architecture
from hfedsl.model.recipe import Recipe
from hfedsl.model.updates import update_format


def plan_for(recipe: Recipe, architecture: Architecture, batch: int, *, split: bool) -> Plan:
    table = architecture.on_wearable(split=split)
    training, privacy = recipe.training, recipe.privacy
    form = update_format(recipe, split=split)
    return Plan(
        window_bytes=table.input_bytes,
        layers=table.encoded,
        batch=batch,
        multi_step=training.multi_step,
        local_rate=float(training.local_rate),
        proximal=float(training.pull),
        mean_of_steps=training.mean_of_steps,
        class_weights=b"" if split else np.array(recipe.class_weights, np.float32).tobytes(),
        augmentation=augmentation_for(recipe.augmentation, architecture),
        noise=float(privacy.noise),
        max_releases=privacy.max_releases,
        min_group=privacy.min_group,
        update_clip=form.clip,
        update_bits=form.bits,
        dp_noise=form.dp_noise,
        small_group_noise=form.small_group_noise,
        masks=privacy.generates_masks,
        thinned=training.easy_below > 0,
    )


def steps_for(recipe: Recipe, stored: int) -> tuple[int, int]:
    """The batch and the steps of a round, for a store of so many labelled windows."""
    training = recipe.training
    if training.local_epochs:
        return training.batch, training.local_epochs * -(-stored // training.batch)
    # A small store takes small batches, so that its releases last to the final round.
    share = stored * recipe.privacy.max_releases // (training.rounds * training.local_steps)
    return min(training.batch, max(1, share)), training.local_steps
