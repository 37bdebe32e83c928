"""The Kneron toolchain: its configs, which operators its NPUs take, a quantisation preview, and its reports."""
