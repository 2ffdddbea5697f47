"""The one expression language of models, goals and properties: typed, and exact."""
