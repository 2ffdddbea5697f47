"""The languages of goals and properties, from text to immutable trees."""
