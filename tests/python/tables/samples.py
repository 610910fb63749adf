"""A raw table with a known signal, in each library."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

LIBRARIES = {
    "pandas": lambda table: table,
    "nullable pandas": pd.DataFrame.convert_dtypes,
    "polars": pl.from_pandas,
    "pyarrow": pa.Table.from_pandas,
}
CITY_EFFECTS = {"Köln": -1.0, "Lima": 0.0, "Oslo": 1.5}
NOISE = 0.2


def customers(n_rows, seed=0):
    """Return a table and its target, in which the shoe size, the wait and the flag play no part."""
    random = np.random.default_rng(seed)
    age, income = random.uniform(20, 80, n_rows), random.lognormal(10, 1, n_rows)
    city, day = random.choice(list(CITY_EFFECTS), n_rows), random.integers(0, 200, n_rows)
    is_hidden = random.uniform(size=n_rows) < 0.15
    table = pd.DataFrame(
        {
            "age": age,
            "income": np.where(is_hidden, np.nan, income),
            "city": city,
            "joined": pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D"),
            "shoe": pd.Categorical(random.choice(["S", "M", None], n_rows)),
            "wait": pd.to_timedelta(random.integers(0, 600, n_rows), "s"),
            "member": random.uniform(size=n_rows) < 0.5,
            "version": 3,
        }
    )
    signal = np.sin(age / 10) + np.where(is_hidden, 1, np.log(income) / 2 - 5)
    signal += table["city"].map(CITY_EFFECTS).to_numpy() + 0.7 * (day % 7 >= 5)
    return table, signal + NOISE * random.normal(size=n_rows)
