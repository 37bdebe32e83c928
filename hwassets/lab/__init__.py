"""A lab folder: settings, sources, the store, publishing and lineage. It knows no domain."""
