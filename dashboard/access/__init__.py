"""Who is asking, and what they may do. A Django app, with the tables of accounts, tokens and sessions."""
