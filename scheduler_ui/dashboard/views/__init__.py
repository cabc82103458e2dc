"""The views of the pages, with a module for each subject."""
