"""Assets and their builds: the classes that domains subclass, what is stale, and the plan of a build."""
