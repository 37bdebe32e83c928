"""A lab: a folder with settings, a store and a warehouse. It knows no domain, and nothing of Dagster.

Its packages are layers, lowest first: folder, storage, catalog, the module `lab`, extraction, warehouse, intake,
building, querying, and then exchange and upkeep. Each imports only from those before it.
"""
