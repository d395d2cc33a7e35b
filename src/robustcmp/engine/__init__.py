"""Read, pair and judge: from paths and a request to an outcome."""
