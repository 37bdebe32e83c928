"""How files come into the lab: finding, reading, telling versions of a log apart, and corrections."""
