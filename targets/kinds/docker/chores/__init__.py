"""A tiny program that does the chores around each case faster than the image's own tools."""
