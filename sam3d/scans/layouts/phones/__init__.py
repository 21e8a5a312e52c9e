"""The exports of iPhone and iPad apps, and the data sets that were recorded with them."""
