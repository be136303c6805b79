"""Learning energy models, as scikit-learn estimators."""
