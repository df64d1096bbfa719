"""The papers' methods as scikit-learn estimators, transformers and selectors. They know nothing of jobs or panels.

Some of them test their choices on the last rows, so always give the rows in time order.
"""
