"""What a reader or a plugin needs: table declarations, the reader protocol, errors, text, values and files.

Nothing here knows a lab, a domain or this machine's hardware.
"""
