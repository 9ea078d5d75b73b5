"""Theorems that are stated once, as hypotheses and a promise, and the checks made from them.

A theorem's body takes its variables from `given`, calls `learn`, and tells `expect` the promise.
`sources` lists the ways to choose the variables, `trial` judges one choice, and `checks` runs a
source. `shrink` and `hunt` change the choices, so they never leave the hypotheses.
"""
