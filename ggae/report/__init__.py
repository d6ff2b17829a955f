"""Many jobs: collect their results, and make statistics, figures and a page of them."""
