"""The store, which is the lab's truth: its files, its manifest, and the state that the manifest adds up to."""
