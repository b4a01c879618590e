"""The forecasters: a file for each method, over the classes of `base`."""
