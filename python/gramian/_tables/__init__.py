"""Raw tables as numbers, for `TableEncoder` and the kernels on tables. Free of scikit-learn.

A table goes through three forms. Its *cells* are what the user holds. Its *codes* are one finite
number for each cell, and so are points like any others. Its *features* are what a kernel compares.
"""
