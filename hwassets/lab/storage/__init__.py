"""The store: its files, the manifest, the state that this adds up to, and what follows from that state alone.

That is which rows belong in the warehouse, what is known of each device, and which results rest on replaced data.
"""
