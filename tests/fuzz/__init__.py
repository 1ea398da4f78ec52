"""The fuzz targets, their seeds and their runner."""
