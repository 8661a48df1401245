"""A cascade follows its model through `calibrate`."""

import numpy as np

from misinfo_model.cascade.stored import Cascade
from misinfo_train.calibration import Calibration


def rescaled(cascade: Cascade, calibration: Calibration, model_weights: bytes) -> Cascade:
    """For the model into which this calibration was folded, giving `model_weights`."""
    stage = cascade.stage()
    calibration.fold_into(stage)
    first, model = (
        calibration.probabilities(np.log(found.clip(np.finfo(np.float32).tiny)))
        for found in (cascade.first, cascade.model)
    )
    return Cascade.of(stage, first, model, model_weights)
