"""The checks of parameters and data that all estimators share, and the errors that they raise."""
