"""Classical machine learning that gives R's answers, from Python and from R.

>>> import diglot as dg
>>> fit = dg.lm("mpg ~ wt * factor(cyl)", cars)
>>> fit.summary()
"""

import lazy_loader

from .version import VERSION

__version__ = VERSION

# The public names are listed in __init__.pyi, and each is imported when it is first used.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
