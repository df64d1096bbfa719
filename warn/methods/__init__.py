"""The papers' methods as scikit-learn estimators, transformers and selectors. They know nothing of jobs or panels.

Those that validate a choice do so on the last rows, so give them rows in time order.
"""
