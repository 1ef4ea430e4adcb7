"""Classifiers that model each class as a Gaussian: LDA, QDA and naive Bayes."""
