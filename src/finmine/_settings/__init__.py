"""Every setting of every study, declared once: its type, default, choices and meaning.

The command line's flags and help, and the studies' keywords and their documentation, are all made
from these classes. They import no heavy library, so that `finmine --help` stays quick.
"""
