"""The Ask page: a conversation, with the box in which it is continued."""
