"""Opening the pickles of release 0.1.0, which hold private classes and their attributes.

No other code knows those names. `modules` lets pickle find the classes, and `documents` turns their
attributes into version 1 of the state, which the usual chain of migrations brings up to date.
"""
