"""Results for a reader: what is best on validation data, statistics, figures and a page."""
