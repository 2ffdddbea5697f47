"""Files, whatever they hold: text, compressed streams, atomic writing, JSON and journals."""
