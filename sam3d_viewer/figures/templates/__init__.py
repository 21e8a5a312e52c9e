"""One function per kind of figure. Each turns a result into a `FigureTable`."""
