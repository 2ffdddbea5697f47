"""Certificates: their entries, their files, pooling and verification."""
