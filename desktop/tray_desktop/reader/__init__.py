"""The reader: a thread's answers with their sources and citation check."""
