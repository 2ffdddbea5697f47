"""Reading the PRISM language and JANI, whose state spaces Storm builds."""
