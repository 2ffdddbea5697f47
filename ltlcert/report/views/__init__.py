"""A view for each part of the report's page. It returns the values that its template in `assets/` shows, by name."""
