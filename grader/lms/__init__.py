"""One file for each LMS: the names in its downloads, its roster, its upload and its API."""
