"""The name under which 0.1.0 released `sixnd.budget`."""

from sixnd.bare_names import resolve

resolve(__name__, __file__)
