"""Models that are only measured, beside our recipes and on the same folds. None is ever served."""
