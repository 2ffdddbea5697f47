"""Results for people: text for the terminal, and a page for the browser."""
