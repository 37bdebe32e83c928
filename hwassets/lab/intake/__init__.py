"""How files come into the lab: the inbox, an ingest, the versions of a log that grows, and corrections."""
