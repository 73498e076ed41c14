"""A student's source as data: parsing, cells, slicing and small edits. It runs nothing."""
