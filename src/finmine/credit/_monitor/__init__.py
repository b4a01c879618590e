"""Whether a fitted model still holds: drift, decay, fairness, and reasons for any model."""
