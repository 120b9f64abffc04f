"""`Core`, which joins the lower packages into one app, and the jobs that need all of it."""
