"""Decision trees. `nodes.py` is the representation and the predictor that the ensembles share."""
