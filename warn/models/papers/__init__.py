"""The five papers' models. They apply the estimators in `warn.methods` to a panel."""
