"""A scorecard outside the library: as SQL or PMML, and for one applicant at a time."""
