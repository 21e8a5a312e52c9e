"""The document and its selection. There are no widgets here."""
