"""Tables of mixed types, as the learners take them: frames, columns, cells and histograms."""
