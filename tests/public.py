"""The public packages, and all that their `__all__` lists, by a name such as "tree.CHAID"."""

import finmine

PACKAGES = [finmine, *(getattr(finmine, name) for name in finmine._PACKAGES)]
PUBLIC = {
    f"{package.__name__}.{name}".removeprefix("finmine."): getattr(package, name)
    for package in PACKAGES
    for name in package.__all__
}
