"""Answers as documents: parsed for the reader, and written as files to share."""
