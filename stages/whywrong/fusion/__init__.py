"""All that is fitted on tune: weights, priors and calibration."""
